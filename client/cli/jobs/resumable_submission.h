// `submit --auto-resume`: a workflow on a cluster of its own, which the same command takes up again after
// both were cut short.
#pragma once

#include <tileyard/v1/tileyard.pb.h>

#include "client/cli/syntax/arguments.h"

namespace tileyard {

// Returns the job once it has succeeded and its files are written; otherwise it throws a Failure. Unless the
// job has ended for good, its work stays in the cluster directory.
v1::Job submit_resumably(v1::SubmitJobRequest request, const Arguments& arguments);

}  // namespace tileyard
