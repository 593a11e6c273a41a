#pragma once

#include "core/workflow/program.h"
#include "daemon/arrays/named_arrays.h"
#include "daemon/membership/membership.h"
#include "daemon/submissions/inputs.h"

namespace tileyard {

// A workflow that has passed every check that needs no agent, with its inputs bound. Owned by the strand.
struct CheckedWorkflow {
  std::unique_ptr<internal::Submission> submission;  // without a job or inputs yet
  std::unique_ptr<Program> program;                  // null if it comes from the journal
  Inputs inputs;

  static absl::StatusOr<CheckedWorkflow> check(const Membership& membership, const NamedArrays& arrays,
                                               v1::Workflow workflow, bool streamed);
  static CheckedWorkflow restore(const stored::Request& request, const NamedArrays::Versions& versions);
};

// `functions` must outlive the program.
absl::StatusOr<std::unique_ptr<Program>> compile_submission(const internal::Submission& submission,
                                                            const Functions& functions);

}  // namespace tileyard
