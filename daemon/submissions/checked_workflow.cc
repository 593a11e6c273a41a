#include "daemon/submissions/checked_workflow.h"

#include "daemon/calls/failure.h"
#include "daemon/submissions/effects.h"

namespace tileyard {

absl::StatusOr<std::unique_ptr<Program>> compile_submission(const internal::Submission& submission,
                                                            const Functions& functions) {
  auto compiled = Program::compile(submission.workflow(), functions, submission.streamed());
  const auto* fault = std::get_if<WorkflowError>(&compiled);
  if (fault == nullptr) return std::get<0>(std::move(compiled));
  v1::Error error;
  error.set_reason(fault->limit ? v1::Error::LIMIT_EXCEEDED : v1::Error::INVALID_INPUT);
  error.set_message(fault->message);
  error.set_line(fault->line);
  return as_status(std::move(error));
}

absl::StatusOr<CheckedWorkflow> CheckedWorkflow::check(const Membership& membership,
                                                       const NamedArrays& arrays, v1::Workflow workflow,
                                                       bool streamed) {
  if (absl::Status status = membership.check_takes_work(); !status.ok()) return status;
  auto submission = std::make_unique<internal::Submission>();
  *submission->mutable_workflow() = std::move(workflow);
  submission->set_streamed(streamed);
  auto program = compile_submission(*submission, membership.functions());
  if (!program.ok()) return program.status();
  if (absl::Status status = Effects::check(arrays, submission->workflow()); !status.ok()) return status;
  auto inputs = Inputs::bind(arrays, submission->workflow());
  if (!inputs.ok()) return inputs.status();
  return CheckedWorkflow{std::move(submission), *std::move(program), *std::move(inputs)};
}

CheckedWorkflow CheckedWorkflow::restore(const stored::Request& request,
                                         const NamedArrays::Versions& versions) {
  auto submission = std::make_unique<internal::Submission>();
  submission->set_job(request.description().id());
  *submission->mutable_workflow() = request.workflow();
  submission->set_streamed(request.streamed());
  return {std::move(submission), nullptr, Inputs::restore(request, versions)};
}

}  // namespace tileyard
