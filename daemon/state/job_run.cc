#include "daemon/state/job_run.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

namespace tileyard {
namespace {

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

absl::StatusOr<std::unique_ptr<Program>> compile(const internal::Submission& submission,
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

}  // namespace

absl::StatusOr<CheckedWorkflow> CheckedWorkflow::check(const Resources& resources, v1::Workflow workflow,
                                                       bool streamed) {
  if (absl::Status status = resources.membership.check_takes_work(); !status.ok()) return status;
  auto submission = std::make_unique<internal::Submission>();
  *submission->mutable_workflow() = std::move(workflow);
  submission->set_streamed(streamed);
  auto program = compile(*submission, resources.membership.functions());
  if (!program.ok()) return program.status();
  if (absl::Status status = Effects::check(resources.catalogue, submission->workflow()); !status.ok())
    return status;
  auto inputs = Inputs::bind(resources.catalogue, submission->workflow());
  if (!inputs.ok()) return inputs.status();
  return CheckedWorkflow{std::move(submission), *std::move(program), *std::move(inputs)};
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
  open_history();
  wake_();
}

std::optional<absl::Status> JobRun::advance() {
  if (const absl::Status& lost = resources_.membership.error(); !lost.ok()) {
    stop(lost);
    return fail(lost);
  }
  if (!stop_reason_.ok() && !placed()) return fail(stop_reason_);
  if (!resources_.membership.ready()) {
    if (!placed()) description_.set_waiting_for("the cluster to recover");
    return std::nullopt;
  }
  while (phase_ != Phase::done) {
    const absl::StatusOr<bool> over = step();
    if (!over.ok()) return fail(over.status());
    if (!*over) return std::nullopt;
    phase_ = static_cast<Phase>(static_cast<int>(phase_) + 1);
  }
  *description_.mutable_results() = std::move(replies_->results());
  leave_recipe();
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
    case Phase::loading:
      return await_loading();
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
  *workflow_.submission->mutable_files() = progress_.files();
  workflow_.submission->set_restarted(progress_.regrouped());
  work_ = resources_.admission.note_work();
  survey_ = std::make_unique<Survey>(resources_.links, *workflow_.submission, false, wake_);
  return true;
}

absl::StatusOr<bool> JobRun::await_survey() {
  const auto& answer = survey_->result();
  if (!answer) return false;
  if (!answer->ok()) {
    // It has run before, so this cluster lacks a plugin or a data root that the last one had.
    if (snapshot_resumed_ && is_refusal(as_error(answer->status()).reason()))
      resources_.membership.fail(cannot_resume(answer->status()));
    return answer->status();
  }
  const internal::SurveyResult& result = **answer;
  absl::Status size = Replies::check_size(workflow(), {result.outputs().begin(), result.outputs().end()});
  if (!size.ok()) return size;
  effects_.foresee(result.outputs());
  const v1::Estimate& estimate = result.estimate();
  if (estimate.exact() && !workflow_.submission->streamed()) description_.set_total_tasks(estimate.tasks());

  if (progress_.files().empty() && !result.files().empty()) {
    *workflow_.submission->mutable_files() = *progress_.mutable_files() = result.files();
    row_->touch();
  }

  size_ = JobSize(estimate, resources_);
  residence_ = std::make_unique<Residence>(resources_, workflow_.inputs.storages());
  BytesByAgent input_bytes = residence_->present();
  add_to(input_bytes, residence_->absent());
  Admission::Request request = size_.request(input_bytes);
  request.subject = absl::StrCat("job ", description_.id());
  request.priority = description_.priority();
  request.since = submitted_;
  request.tenancy = residence_.get();
  claim_ = std::make_unique<Admission::Claim>(resources_.admission, std::move(request), wake_);
  description_.set_waiting_for(resources_.admission.paused() ? "agents to join or leave" : "memory");
  survey_ = nullptr;
  work_ = {};
  return true;
}

absl::StatusOr<bool> JobRun::await_memory() {
  const auto& decision = claim_->decision();
  if (!decision) return false;
  if (decision->ok()) return true;
  // It did fit before, so the job is worth more than what is left of the cluster.
  if (progress_.restarts() == 0 || !resources_.ledger.journalled()) return decision->status();
  resources_.membership.fail(too_small(decision->status()));
  return resources_.membership.error();
}

absl::StatusOr<bool> JobRun::await_loading() {
  description_.set_waiting_for("arrays that are being read from disk or written to it");
  if (auto settled = residence_->settled(wake_); !settled.value_or(false)) return settled;
  if (!has_made_room()) return false;
  for (const auto& storage : workflow_.inputs.storages(&effects_.exclusive())) {
    if (storage->saves == 0) continue;
    storage->changed.wait(wake_);
    return false;
  }
  internal::StartJob start;
  *start.mutable_submission() = *workflow_.submission;
  start.set_priority(description_.priority());
  start.set_trace(trace_);
  for (const stored::Steer& steer : progress_.steers())
    *start.add_steers() = to_message(description_.id(), steer);
  *start.mutable_snapshot() = resources_.archive.paths_of(progress_.snapshot().files());
  if (feed_) feed_->rewind(progress_.snapshot().batches());
  BytesByAgent bytes = size_.copy_bytes(**claim_->decision());
  mark_writing(true);
  begin_execution();
  execution_->start(std::move(start), size_.array_bytes(), bytes);

  description_.set_state(v1::Job::RUNNING);
  description_.set_agents(resources_.links.agents());
  description_.clear_waiting_for();
  *description_.mutable_start_time() = wall_time();
  add_to(bytes, size_.array_bytes());
  progress_.mutable_placement()->mutable_bytes()->Assign(bytes.begin(), bytes.end());
  *progress_.mutable_placement()->mutable_description() = description_;
  row_->touch();
  return true;
}

// Returns whether the job may succeed: a client that is told so counts on the spool having its tasks.
bool JobRun::feed_agents() {
  if (!feed_) return true;
  if (const absl::Status fed = feed_->pump(*execution_); !fed.ok()) {
    snapshot_resumed_ = false;  // the checkpoint is not at fault
    execution_->stop(fed);
    return true;
  }
  if (progress_.batches() == 0 && feed_->file()->written()) {
    progress_.set_batches(feed_->file()->records());
    row_->touch();
  }
  return progress_.batches() > 0 || !stop_reason_.ok();
}

absl::StatusOr<bool> JobRun::await_agents() {
  const bool fed = feed_agents();
  execution_->describe(description_);
  if (!execution_->quiet()) return false;
  absl::Status verdict = execution_->verdict();
  if (verdict.ok() && !fed) return false;
  if (may_try_with_more_room(verdict)) {
    if (execution_->saving()) return false;
    resources_.settings.log(absl::StrCat("job ", description_.id(),
                                         " is run again, with idle arrays spilled: ", verdict.message()));
    execution_->retire(false);
    execution_ = nullptr;
    snapshot_base_ = 0;
    progress_.clear_placement();
    row_->touch();
    room_ = Room::wanted;
    phase_ = Phase::loading;
    wake_();
    return false;
  }
  if (verdict.ok()) verdict = check_outputs();
  if (snapshot_resumed_ && !verdict.ok() && as_error(verdict).reason() == v1::Error::DATA_LOST)
    resources_.membership.fail(cannot_resume(verdict));
  // A job that outgrows its survey shows only now that the survivors are too small.
  if (!verdict.ok() && as_error(verdict).reason() == v1::Error::OUT_OF_MEMORY && progress_.restarts() > 0 &&
      progress_.snapshot().has_files())
    resources_.membership.fail(too_small(verdict));
  execution_->retire(verdict.ok());
  if (!verdict.ok()) return verdict;
  for (const auto& [key, value] : execution_->outputs()) {
    auto contents = resources_.storages.adopt(value);
    if (!contents.ok()) return contents.status();
    if (workflow().outputs().contains(key)) outputs_[key] = *std::move(contents);
  }
  claim_ = nullptr;
  reserved_ = {};
  replies_ = std::make_unique<Replies>(resources_.links, workflow(), outputs_, wake_);
  return true;
}

// It must have left its inputs as they were.
bool JobRun::may_try_with_more_room(const absl::Status& verdict) const {
  return !verdict.ok() && as_error(verdict).reason() == v1::Error::OUT_OF_MEMORY && room_ == Room::surveyed &&
         claim_ && !feed_ && stop_reason_.ok() && written().empty() && execution_->given_up().empty() &&
         resources_.spill.can_make_room();
}

bool JobRun::has_made_room() {
  Spill& spill = resources_.spill;
  if (room_ == Room::wanted && !spill.evicting()) {
    if (!spill.all_idle_can_go(wake_)) return false;
    residence_->make_room(resources_.membership.budgets());
    room_ = Room::made;
  }
  if (room_ == Room::surveyed || !spill.evicting()) return true;
  spill.evicted().wait(wake_);
  return false;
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
  const std::set<std::uint64_t> written = this->written();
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
  *progress_.mutable_stop() = as_error(stop_reason_);
  row_->touch();
  if (execution_) execution_->stop(reason);
  wake_();
}

void JobRun::feed(internal::Batch batch) {
  feed_->add(std::move(batch));
  wake_();
}

bool JobRun::starting() const {
  if (!resources_.membership.ready() || (progress_.restarts() > 0 && phase_ < Phase::running)) return true;
  return phase_ == Phase::inputs ? description_.waiting_for().empty()
                                 : phase_ == Phase::survey || phase_ == Phase::loading;
}

absl::Status JobRun::steer(const std::shared_ptr<SteeringOrder>& order) {
  if (!workflow_.program) {
    auto program = compile(*workflow_.submission, resources_.membership.functions());
    if (!program.ok()) return program.status();
    workflow_.program = *std::move(program);
  }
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
