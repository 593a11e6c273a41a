#include "daemon/state/job_run.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

namespace tileyard {
namespace {

// Room for copies beyond one task's lets an agent fetch ahead, and keep what it will need again.
constexpr Index kLeastSlack = 96 * kMebibyte;
constexpr Index kSlackShare = 10;

// The quoted names of the arrays that a failed job takes with it. One that was consumed under a lease is a
// client's temporary, and no loss.
std::set<std::string> lost_arrays(const v1::Workflow& workflow, const Inputs& inputs,
                                  const std::set<std::uint64_t>& written) {
  std::set<std::string> lost;
  const auto touched = [&](const auto& array) { return written.contains(array.second->storage()); };
  for (const auto& [variable, source] : workflow.arrays()) {
    const std::string name = source.use().substr(0, source.use().find('.'));
    if (!inputs.has(name) || !inputs.version(name).contents) continue;
    const ArrayVersion& version = inputs.version(name);
    if (source.consume() ? version.description.lease().empty()
                         : std::ranges::any_of(arrays_of(version.contents->value), touched)) {
      lost.insert(in_quotes(name));
    }
  }
  return lost;
}

// Clients take these reasons to mean that nothing has changed.
bool is_refusal(v1::Error::Reason reason) {
  return reason == v1::Error::INVALID_INPUT || reason == v1::Error::NOT_FOUND ||
         reason == v1::Error::WRONG_STATE || reason == v1::Error::PERMISSION_DENIED;
}

}  // namespace

absl::StatusOr<CheckedWorkflow> CheckedWorkflow::check(const Resources& resources, v1::Workflow workflow,
                                                       bool streamed) {
  if (absl::Status status = resources.membership.check_ready(); !status.ok()) return status;
  auto submission = std::make_unique<internal::Submission>();
  *submission->mutable_workflow() = std::move(workflow);
  submission->set_streamed(streamed);
  auto compiled = Program::compile(submission->workflow(), resources.membership.functions(), streamed);
  if (const auto* fault = std::get_if<WorkflowError>(&compiled)) {
    v1::Error error;
    error.set_reason(fault->limit ? v1::Error::LIMIT_EXCEEDED : v1::Error::INVALID_INPUT);
    error.set_message(fault->message);
    error.set_line(fault->line);
    return as_status(std::move(error));
  }
  if (absl::Status status = Effects::check(resources.catalogue, submission->workflow()); !status.ok())
    return status;
  auto inputs = Inputs::bind(resources.catalogue, submission->workflow());
  if (!inputs.ok()) return inputs.status();
  return CheckedWorkflow{std::move(submission), std::get<0>(std::move(compiled)), *std::move(inputs)};
}

JobRun::JobRun(Resources& resources, CheckedWorkflow workflow, bool trace, v1::Job& description, Wake wake)
    : resources_(resources),
      description_(description),
      wake_(std::move(wake)),
      trace_(trace),
      submitted_(resources.strand.now()),
      workflow_(std::move(workflow)),
      effects_(resources.catalogue, this->workflow(), workflow_.inputs, workflow_.program->written()) {
  workflow_.submission->set_job(description_.id());
  wake_();
}

std::optional<absl::Status> JobRun::advance() {
  if (const absl::Status& lost = resources_.membership.error(); !lost.ok()) {
    stop(lost);
    return fail(lost);
  }
  if (!stop_reason_.ok() && !execution_) return fail(stop_reason_);
  while (phase_ != Phase::done) {
    const absl::StatusOr<bool> over = step();
    if (!over.ok()) return fail(over.status());
    if (!*over) return std::nullopt;
    phase_ = static_cast<Phase>(static_cast<int>(phase_) + 1);
  }
  *description_.mutable_results() = std::move(replies_->results());
  effects_.commit(workflow_.inputs, outputs_, execution_->given_up(), description_);
  return absl::OkStatus();
}

absl::StatusOr<bool> JobRun::step() {
  switch (phase_) {
    case Phase::inputs:
      return await_inputs();
    case Phase::survey:
      return await_survey();
    case Phase::memory:
      return await_memory();
    case Phase::running:
      return await_agents();
    default:
      return replies_->collect();
  }
}

absl::StatusOr<bool> JobRun::await_inputs() {
  const auto awaited = workflow_.inputs.awaited(effects_.exclusive(), wake_);
  if (!awaited.ok()) return awaited.status();
  description_.set_waiting_for(*awaited);
  if (!awaited->empty()) return false;
  if (absl::Status status = workflow_.inputs.fill(*workflow_.submission); !status.ok()) return status;
  work_ = resources_.admission.note_work();
  survey_ = std::make_unique<Survey>(resources_.links, *workflow_.submission, false, wake_);
  return true;
}

absl::StatusOr<bool> JobRun::await_survey() {
  const auto& answer = survey_->result();
  if (!answer) return false;
  if (!answer->ok()) return answer->status();
  const internal::SurveyResult& result = **answer;
  absl::Status size = Replies::check_size(workflow(), {result.outputs().begin(), result.outputs().end()});
  if (!size.ok()) return size;
  effects_.foresee(result.outputs());
  const v1::Estimate& estimate = result.estimate();
  if (estimate.exact() && !workflow_.submission->streamed()) description_.set_total_tasks(estimate.tasks());

  const std::int32_t agents = resources_.links.agents();
  array_bytes_.assign(estimate.array_bytes().begin(), estimate.array_bytes().end());
  array_bytes_.resize(agents);
  // Agents that map each other's memory make no copies.
  v1::Cluster cluster;
  resources_.membership.describe(cluster);
  const bool copies = std::ranges::any_of(
      cluster.agents(), [&](const v1::Agent& agent) { return agent.shared_memory_peers() < agents - 1; });
  task_bytes_ = copies ? estimate.task_bytes() : 0;
  Admission::Request request{.subject = absl::StrCat("job ", description_.id()),
                             .need = array_bytes_,
                             .slack = workflow_.inputs.bytes(agents),
                             .priority = description_.priority(),
                             .since = submitted_};
  for (std::int32_t agent = 0; agent < agents; ++agent) {
    const Index share = (request.slack[agent] + array_bytes_[agent]) / kSlackShare;
    request.slack[agent] = copies ? std::max(kLeastSlack, share) : 0;
    request.need[agent] += task_bytes_;
  }
  claim_ = std::make_unique<Admission::Claim>(resources_.admission, std::move(request), wake_);
  description_.set_waiting_for("memory");
  survey_ = nullptr;
  work_ = {};
  return true;
}

absl::StatusOr<bool> JobRun::await_memory() {
  const auto& decision = claim_->decision();
  if (!decision) return false;
  if (!decision->ok()) return decision->status();
  BytesByAgent copy_bytes = **decision;
  for (Index& bytes : copy_bytes) bytes += task_bytes_;
  internal::StartJob start;
  *start.mutable_submission() = *workflow_.submission;
  start.set_priority(description_.priority());
  start.set_trace(trace_);
  work_ = resources_.admission.note_work();
  execution_ = std::make_unique<Execution>(resources_.links, resources_.membership, std::move(start),
                                           array_bytes_, copy_bytes, wake_);
  description_.set_state(v1::Job::RUNNING);
  description_.clear_waiting_for();
  *description_.mutable_start_time() = wall_time();
  return true;
}

absl::StatusOr<bool> JobRun::await_agents() {
  if (batch_ && execution_->wants_batch()) {
    execution_->send(*std::move(batch_));
    batch_.reset();
  }
  execution_->describe(description_);
  if (!execution_->quiet()) return false;
  absl::Status verdict = execution_->verdict();
  if (verdict.ok()) verdict = check_outputs();
  execution_->retire(verdict.ok());
  if (!verdict.ok()) return verdict;
  for (const auto& [key, value] : execution_->outputs()) {
    auto contents = resources_.storages.adopt(value);
    if (!contents.ok()) return contents.status();
    if (workflow().outputs().contains(key)) outputs_[key] = *std::move(contents);
  }
  claim_ = nullptr;
  replies_ = std::make_unique<Replies>(resources_.links, workflow(), outputs_, wake_);
  return true;
}

// A survey does not see the arrays of records, nor shapes that depend on computed values.
absl::Status JobRun::check_outputs() const {
  std::vector<std::pair<std::string, v1::Layout>> layouts;
  for (const auto& [key, output] : workflow().outputs()) {
    const auto found = execution_->outputs().find(key);
    if (found != execution_->outputs().end() &&
        (found->second.has_array() || !found->second.record_kind().empty())) {
      for (const auto& [field, array] : arrays_of(found->second)) layouts.emplace_back(key, array->layout());
    } else if (!output.keep().empty()) {
      return located(bad_input(in_quotes(key), " is no array or record, so it cannot be kept"), workflow(),
                     output.line());
    }
  }
  return Replies::check_size(workflow(), layouts);
}

absl::Status JobRun::fail(const absl::Status& status) {
  v1::Error error = as_error(status);
  if (error.job() == 0) error.set_job(description_.id());
  const auto written = execution_ ? execution_->written() : std::set<std::uint64_t>{};
  const std::set<std::string> lost = lost_arrays(workflow(), workflow_.inputs, written);
  if (execution_ && !lost.empty() && is_refusal(error.reason())) {
    error.set_reason(v1::Error::FAILED);
    error.set_message(absl::StrCat(absl::StripSuffix(error.message(), "."),
                                   "; the job had already changed or consumed ", absl::StrJoin(lost, ", ")));
  }
  absl::Status cause = as_status(std::move(error));
  effects_.fail(workflow_.inputs, cause, written, description_.id());
  return cause;
}

void JobRun::stop(const absl::Status& reason) {
  stop_reason_.Update(reason);
  if (execution_) execution_->stop(reason);
  wake_();
}

void JobRun::feed(internal::Batch batch) {
  batch_ = std::move(batch);
  wake_();
}

absl::Status JobRun::steer(const std::shared_ptr<SteeringOrder>& order) {
  const absl::Status status = workflow_.program->check_steering(order->params);
  if (!status.ok()) return bad_input(status.message());
  if (phase_ != Phase::running) {
    return failure(v1::Error::WRONG_STATE, "job ", description_.id(), " cannot be steered: it ",
                   execution_ ? "has ended" : "is not running yet");
  }
  execution_->steering().add(order);
  return absl::OkStatus();
}

}  // namespace tileyard
