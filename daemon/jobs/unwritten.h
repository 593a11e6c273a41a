// Results that were meant for files, and have not reached them. Each is kept under a name of its own, which
// the job's `kept` gets.
#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/submissions/effects.h"

namespace tileyard {

// For a job that has taken effect, but whose agents could not write its files. Says where each result is.
std::string keep_unwritten(NamedArrays& arrays, const v1::Workflow& workflow, const Outputs& outputs,
                           v1::Job& job);

// For a job that has succeeded, and whose client has gone with an earlier cluster before it had written its
// own files. The job's `warning` says where each result is.
void keep_unfetched(NamedArrays& arrays, const Outputs& outputs, v1::Job& job);
// The same, for as many of its results as still have their names.
void keep_unfetched(NamedArrays& arrays, v1::Job& job);

}  // namespace tileyard
