#include "daemon/state/job_run.h"

#include "daemon/state/code.h"
#include "daemon/state/unwritten.h"

namespace tileyard {
namespace {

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
  workflow_.submission->set_accepted(seconds_of(description_.create_time()));
  *progress_.mutable_plugins() = resources.membership.code().plugins();
  open_history();
  files_->expect(workflow_.program->files());
  wake_();
}

std::optional<absl::Status> JobRun::advance() {
  if (const absl::Status& lost = resources_.membership.error(); !lost.ok()) {
    stop(lost);
    return fail(lost);
  }
  if (!stop_reason_.ok() && !placed()) {
    // Tiles that are on their way, to be filled from the snapshot, must not pass for the array's.
    if (residence_ && !in_snapshot().empty() && residence_->loading(wake_)) return std::nullopt;
    return fail(stop_reason_);
  }
  if (paused()) return std::nullopt;
  if (!resources_.membership.ready()) {
    if (!placed()) description_.set_waiting_for("the cluster to recover");
    return std::nullopt;
  }
  while (phase_ != Phase::done) {
    const absl::StatusOr<bool> over =
        phase_ < Phase::running && !files_->status().ok() ? refused(files_->status()) : step();
    if (!over.ok()) return fail(over.status());
    if (!*over) {
      if (phase_ < Phase::running && !paused()) files_->read_soon();
      return std::nullopt;
    }
    phase_ = static_cast<Phase>(static_cast<int>(phase_) + 1);
  }
  return succeed();
}

absl::Status JobRun::succeed() {
  *description_.mutable_results() = std::move(replies_->results());
  leave_recipe();
  effects_.commit(workflow_.inputs, outputs_, execution_->given_up(), description_);
  if (unwritten_.ok()) {
    if (inherited_) keep_unfetched(resources_.catalogue, outputs_, description_);
    return absl::OkStatus();
  }
  v1::Error error = as_error(unwritten_);
  error.set_reason(v1::Error::FAILED);
  error.set_job(description_.id());
  error.set_message(error.message() +
                    keep_unwritten(resources_.catalogue, workflow(), outputs_, description_));
  return as_status(std::move(error));
}

absl::StatusOr<bool> JobRun::step() {
  switch (phase_) {
    case Phase::inputs:
      return await_inputs();
    case Phase::rebuild:
      return await_rebuild();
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
  const absl::Status held = workflow_.inputs.check_not_paused(effects_.exclusive());
  if (!held.ok() && inherited_) return pause(std::string(held.message()));
  const auto awaited = workflow_.inputs.awaited(effects_.exclusive(), wake_);
  if (!awaited.ok()) return awaited.status();
  description_.set_waiting_for(*awaited);
  if (!awaited->empty()) {
    files_->read();
    return false;
  }
  StorageList needed = workflow_.inputs.storages();
  std::erase_if(needed, [blank = in_snapshot()](const auto& storage) { return blank.contains(storage->id); });
  rebuild_ = resources_.rebuilds.order(std::move(needed), wake_);
  return true;
}

absl::StatusOr<bool> JobRun::await_rebuild() {
  description_.set_waiting_for(rebuild_ && !rebuild_->done ? "arrays that are being rebuilt" : "");
  if (!description_.waiting_for().empty()) return false;
  if (std::exchange(rebuild_, nullptr)) {
    const absl::Status lost = workflow_.inputs.loss(in_snapshot());
    if (!lost.ok())
      return as_error(lost).reason() == v1::Error::OUT_OF_MEMORY ? does_not_fit(lost) : refused(lost);
  }
  if (!may_replace_files()) return false;
  if (absl::Status status = workflow_.inputs.fill(*workflow_.submission); !status.ok()) return status;
  *workflow_.submission->mutable_files() = files_->marks();
  workflow_.submission->set_restarted(progress_.regrouped());
  work_ = resources_.admission.note_work();
  survey_ = std::make_unique<Survey>(resources_.links, *workflow_.submission, false, wake_);
  return true;
}

// Arrays that were read from such a file get a checkpoint first. If that fails, the file may be their only
// way out of the cluster, so the job goes on.
bool JobRun::may_replace_files() {
  const auto is_needed = [&](const auto& output) {
    return !output.second.file().empty() && resources_.lineage.needs_file(output.second.file());
  };
  if (!checkpoint_ && resources_.ledger.journalled() &&
      std::any_of(workflow().outputs().begin(), workflow().outputs().end(), is_needed)) {
    checkpoint_ = std::make_shared<CheckpointOrder>(wake_, false, true);
    resources_.order_checkpoint(checkpoint_);
  }
  if (!checkpoint_ || checkpoint_->result) return true;
  description_.set_waiting_for("a checkpoint of the arrays that come from a file which it replaces");
  return false;
}

absl::StatusOr<bool> JobRun::await_survey() {
  const auto& answer = survey_->result();
  if (!answer) return false;
  if (!answer->ok()) return refused(answer->status());
  if (const std::string plugin = other_plugin(snapshot().code(), resources_.membership.code());
      !plugin.empty())
    return drop_snapshot("its snapshot was taken with another build of the plugin " + plugin);
  workflow_.submission->clear_accepted();
  const internal::SurveyResult& result = **answer;
  absl::Status size = Replies::check_size(workflow(), {result.outputs().begin(), result.outputs().end()});
  if (!size.ok()) return size;
  effects_.foresee(result.outputs());
  const v1::Estimate& estimate = result.estimate();
  if (estimate.exact() && !workflow_.submission->streamed()) description_.set_total_tasks(estimate.tasks());

  files_->take_survey(result);

  size_ = JobSize(estimate, resources_);
  residence_ = std::make_unique<Residence>(resources_, workflow_.inputs.storages(), in_snapshot());
  Admission::Request request = size_.request(*residence_);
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
  return does_not_fit(decision->status());
}

absl::StatusOr<bool> JobRun::await_loading() {
  description_.set_waiting_for("arrays that are being read from disk or written to it");
  if (auto settled = residence_->settled(wake_); !settled.value_or(false)) return settled;
  if (!has_made_room() || being_saved(workflow_.inputs.storages(&effects_.exclusive()), wake_)) return false;
  if (files_->reading()) {
    description_.set_waiting_for("the checksums of its files");
    return false;
  }
  files_->start_over();
  *workflow_.submission->mutable_files() = files_->marks();
  internal::StartJob start;
  *start.mutable_submission() = *workflow_.submission;
  start.set_priority(description_.priority());
  start.set_trace(trace_);
  for (const stored::Steer& steer : progress_.steers())
    *start.add_steers() = to_message(description_.id(), steer);
  *start.mutable_snapshot() = resources_.archive.paths_of(snapshot().files());
  if (feed_) feed_->rewind(snapshot().batches());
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
  if (!files_->status().ok()) execution_->stop(files_->status());
  execution_->describe(description_);
  if (!progress_.warning().empty()) {
    v1::Scalar& warning = (*description_.mutable_scalars())["warning"];
    warning.set_text(absl::StrCat(warning.text(), warning.text().empty() ? "" : " ", progress_.warning()));
  }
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
  if (execution_->snapshot_fault() == internal::JobFailure::SOUND || !stop_reason_.ok())
    return take_outputs(std::move(verdict));
  if (execution_->saving()) return false;
  execution_->retire(false);
  // A file that is damaged may be mended, so it is given up only when somebody resumes the job all the same.
  if (execution_->snapshot_fault() == internal::JobFailure::DAMAGED &&
      std::exchange(snapshot_inherited_, false))
    return pause(
        absl::StrCat(verdict.message(), "; unless that is mended, it will start again from its inputs"));
  return drop_snapshot(verdict.message());
}

absl::StatusOr<bool> JobRun::take_outputs(absl::Status verdict) {
  if (stop_reason_.ok() && execution_->only_failed_to_write()) std::swap(unwritten_, verdict);
  if (verdict.ok()) verdict = files_->status();
  if (verdict.ok()) verdict = check_outputs();
  const bool outgrown = !verdict.ok() && as_error(verdict).reason() == v1::Error::OUT_OF_MEMORY;
  if (outgrown && snapshot().has_files() && execution_->saving()) return false;
  execution_->retire(verdict.ok(), !unwritten_.ok());
  // A job that outgrows its survey shows only now that the survivors are too small.
  if (outgrown && snapshot().has_files()) return does_not_fit(verdict);
  if (!verdict.ok()) return verdict;
  for (const auto& [key, value] : execution_->outputs(!unwritten_.ok())) {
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
         !execution_->only_failed_to_write() && resources_.spill.can_make_room();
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
    const auto found = execution_->report().outputs().find(key);
    if (found != execution_->report().outputs().end() &&
        (found->second.has_array() || !found->second.record_kind().empty())) {
      for (const auto& [field, array] : arrays_of(found->second)) layouts.emplace_back(key, array->layout());
    } else if (!output.keep().empty()) {
      return located(bad_input(in_quotes(key), " is no array or record, so it cannot be kept"), workflow(),
                     output.line());
    }
  }
  return Replies::check_size(workflow(), layouts);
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
  if (paused()) return false;
  if (!resources_.membership.ready() || (progress_.restarts() > 0 && phase_ < Phase::running)) return true;
  return phase_ == Phase::inputs ? description_.waiting_for().empty()
                                 : phase_ != Phase::memory && phase_ < Phase::running;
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
