// Jobs, as text and as JSON.
#pragma once

#include <tileyard/v1/job.pb.h>

#include <string>

#include "client/cli/terminal/console.h"

namespace tileyard {

// The scalar in which a job gives the ranks of a compressed factor, for the report to draw. Those of a matrix
// have "matrix_" before it.
inline constexpr const char* kRankPicture = "rank_picture";

// In lower case.
std::string state_text(const v1::Job& job);

JsonObject job_json(const v1::Job& job);

// Such as "120 of 816 tasks, 1.2 s, 71.3 GFLOP/s".
std::string progress_text(const v1::Job& job);
// For a job that pages: what that has cost so far, and the sentence that says why it does.
std::string paging_cost(const v1::Paging& paging);
std::string paging_notice(const v1::Job& job);

// Its state, figures, scalars and results, whether it has ended or not.
Report describe_job(const v1::Job& job);

// Prints the warning of a job that has ended. Throws a Failure, with the job in it, unless the job succeeded.
void conclude_job(const v1::Job& job);

}  // namespace tileyard
