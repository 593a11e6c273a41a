// Submitting a job and staying with it.
#pragma once

#include <string>

#include "client/cli/launching/session.h"

namespace tileyard {

// --priority, --trace and --no-paging, and a request that has them and no workflow yet.
Options submission_options();
v1::SubmitJobRequest submission_from(const Arguments& arguments);

// Shows a progress bar until the job has ended, and returns it then. Fails if the command is interrupted.
absl::StatusOr<v1::Job> follow_job(const Session& session, const v1::Job& job);

// Asks the job to stop, and returns it once it has, or as it is if its running tasks take too long.
v1::Job cancel_and_wait(const Session& session, std::int64_t id);

// Returns the job once it has succeeded, and throws a Failure otherwise. The job does not outlast the
// command: an interruption cancels it, and so does the end of the session's lease.
v1::Job run_job(Session& session, v1::SubmitJobRequest request);

}  // namespace tileyard
