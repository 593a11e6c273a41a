#include "daemon/jobs/job_attempt.h"

#include "daemon/calls/failure.h"
#include "daemon/durability/code.h"
#include "daemon/jobs/replies.h"
#include "daemon/strand/clocks.h"
#include "daemon/submissions/inputs.h"

namespace tileyard {
namespace {

using AttemptState = JobAttempt::Outcome::State;

JobAttempt::Outcome waiting() { return {AttemptState::waiting}; }
JobAttempt::Outcome phase_done() { return {AttemptState::done}; }
JobAttempt::Outcome failed(absl::Status cause) { return {AttemptState::failed, std::move(cause)}; }

JobAttempt::Outcome outcome_of(const absl::StatusOr<bool>& over) {
  if (!over.ok()) return failed(over.status());
  return *over ? phase_done() : waiting();
}

bool is_out_of_memory(const absl::Status& status) {
  return !status.ok() && as_error(status).reason() == v1::Error::OUT_OF_MEMORY;
}

}  // namespace

JobAttempt::Outcome JobAttempt::advance() {
  while (phase_ != Phase::done) {
    if (phase_ < Phase::running && !job_.files.status().ok())
      return {AttemptState::refused, job_.files.status()};
    if (Outcome outcome = advance_phase(); outcome.state != AttemptState::done) return outcome;
    phase_ = static_cast<Phase>(static_cast<int>(phase_) + 1);
  }
  return phase_done();
}

JobAttempt::Outcome JobAttempt::advance_phase() {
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
      return outcome_of(outputs_->collect_replies());
  }
}

JobAttempt::Outcome JobAttempt::await_inputs() {
  const Inputs& inputs = job_.arrays.inputs();
  if (absl::Status held = inputs.check_not_paused(job_.arrays.exclusive()); !held.ok())
    return {AttemptState::input_held, std::move(held)};
  const auto awaited = inputs.awaited(job_.arrays.exclusive(), job_.wake);
  if (!awaited.ok()) return failed(awaited.status());
  job_.description.set_waiting_for(*awaited);
  if (!awaited->empty()) {
    if (!job_.inherited) job_.files.read();
    return waiting();
  }
  StorageList needed = inputs.storages();
  std::erase_if(needed, [blank = job_.snapshot.storages()](const auto& storage) {
    return blank.contains(storage->id);
  });
  rebuild_ = uses_.rebuilder.order(std::move(needed), job_.wake);
  return phase_done();
}

JobAttempt::Outcome JobAttempt::await_rebuild() {
  if (rebuild_ && !rebuild_->done) {
    job_.description.set_waiting_for("arrays that are being rebuilt");
    return waiting();
  }
  job_.description.clear_waiting_for();
  if (rebuild_) {
    rebuild_ = nullptr;
    const absl::Status lost = job_.arrays.inputs().loss(job_.snapshot.storages());
    if (!lost.ok())
      return {is_out_of_memory(lost) ? AttemptState::does_not_fit : AttemptState::refused, lost};
  }
  if (!job_.replaced_files.may_replace(job_.workflow(), job_.wake)) {
    job_.description.set_waiting_for("a checkpoint of the arrays that come from a file which it replaces");
    return waiting();
  }
  internal::Submission& submission = *job_.submission;
  if (absl::Status status = job_.arrays.inputs().fill(submission); !status.ok())
    return failed(std::move(status));
  *submission.mutable_files() = job_.files.marks();
  submission.set_restarted(job_.record.get().regrouped());
  submission.set_cache_bytes(job_.record.get().cache_bytes());
  work_ = uses_.admission.note_work();
  survey_ = uses_.dispatcher.survey(submission, job_.wake);
  return phase_done();
}

JobAttempt::Outcome JobAttempt::await_survey() {
  const auto& answer = survey_->result();
  if (!answer) return waiting();
  if (!answer->ok()) return {AttemptState::refused, answer->status()};
  const std::string plugin = other_plugin(job_.snapshot.usable().code(), uses_.membership.code());
  if (!plugin.empty()) {
    return {
        AttemptState::snapshot_unusable,
        absl::FailedPreconditionError("its snapshot was taken with another build of the plugin " + plugin)};
  }
  const internal::SurveyResult& result = **answer;
  memory_.emplace(uses_.admission, uses_.storages, uses_.loader, job_.arrays.inputs().storages(),
                  job_.snapshot.storages());
  held_open_ = uses_.admission.held_open();
  JobSize needs =
      uses_.dispatcher.size_of(result.estimate(), memory_->inputs().bytes(), paging(), held_open_);
  if (!settle_order(needs)) return waiting();
  if (!job_.inherited) job_.submission->clear_accepted();
  absl::Status size =
      Replies::check_size(job_.workflow(), {result.outputs().begin(), result.outputs().end()});
  if (!size.ok()) return failed(std::move(size));
  job_.arrays.effects().foresee(result.outputs());
  const v1::Estimate& estimate = result.estimate();
  if (estimate.exact() && !job_.stream) job_.description.set_total_tasks(estimate.tasks());
  job_.files.take_survey(result);

  job_.description.clear_paging();
  if (const std::optional<v1::Paging>& sizes = needs.paging()) *job_.description.mutable_paging() = *sizes;
  memory_->claim(std::move(needs), job_.description, static_cast<bool>(job_.stream), job_.submitted,
                 job_.wake);
  job_.description.set_waiting_for(uses_.admission.paused() ? "agents to join or leave" : "memory");
  survey_ = nullptr;
  work_ = {};
  return phase_done();
}

JobSize::Paging JobAttempt::paging() const {
  if (job_.description.no_paging()) return JobSize::Paging::refused;
  return job_.record.get().outgrown() ? JobSize::Paging::forced : JobSize::Paging::if_needed;
}

// A snapshot lies in the order of the run that took it, whatever cluster goes on from there.
bool JobAttempt::settle_order(const JobSize& size) {
  if (std::exchange(ordered_, true) || job_.snapshot.usable().has_files() ||
      size.cache_bytes() == job_.submission->cache_bytes())
    return true;
  job_.record.edit().set_cache_bytes(size.cache_bytes());
  job_.submission->set_cache_bytes(size.cache_bytes());
  survey_ = nullptr;
  survey_ = uses_.dispatcher.survey(*job_.submission, job_.wake);
  return false;
}

JobAttempt::Outcome JobAttempt::await_memory() {
  const auto& decision = memory_->decision();
  if (!decision && uses_.admission.held_open() != held_open_) {
    memory_.reset();
    ordered_ = false;
    phase_ = Phase::rebuild;
    return await_rebuild();
  }
  if (!decision) {
    uses_.admission.held_open_changed().wait(job_.wake);
    return waiting();
  }
  if (decision->ok()) return phase_done();
  return {AttemptState::does_not_fit, decision->status()};
}

JobAttempt::Outcome JobAttempt::await_loading() {
  job_.description.set_waiting_for("arrays that are being read from disk or written to it");
  const auto settled = memory_->inputs().settled(job_.wake);
  if (!settled.ok() && memory_->inputs().outdated()) return {AttemptState::page_damaged, settled.status()};
  if (!settled.value_or(false)) return outcome_of(settled);
  if (being_saved(job_.arrays.writable(), job_.wake)) return waiting();
  if (job_.files.reading()) {
    job_.description.set_waiting_for("the checksums of its files");
    return waiting();
  }
  start();
  return phase_done();
}

bool JobAttempt::loading_blank_inputs() const {
  return memory_ && !job_.snapshot.storages().empty() && memory_->inputs().loading(job_.wake);
}

void JobAttempt::start() {
  v1::Job& description = job_.description;
  job_.files.start_over();
  *job_.submission->mutable_files() = job_.files.marks();
  internal::StartJob message;
  *message.mutable_submission() = *job_.submission;
  message.set_priority(description.priority());
  message.set_trace(job_.trace);
  for (const stored::Steer& steer : job_.record.get().steers())
    *message.add_steers() = to_message(job_.id(), steer);
  *message.mutable_snapshot() = job_.snapshot.paths();
  if (job_.stream) job_.stream->feed().rewind(job_.snapshot.usable().batches());
  job_.arrays.mark_all_writing();
  follow_agents();
  execution_->start(std::move(message), memory_->size(), **memory_->decision());

  description.set_state(v1::Job::RUNNING);
  description.set_agents(uses_.links.agents());
  description.clear_waiting_for();
  *description.mutable_start_time() = wall_time();
  stored::Placement& placement = *job_.record.edit().mutable_placement();
  memory_->describe(placement);
  *placement.mutable_description() = description;
}

void JobAttempt::take_over(const internal::JobStanding& standing) {
  const stored::Progress& progress = job_.record.get();
  memory_.emplace(uses_.admission, uses_.storages, uses_.loader, job_.arrays.inputs().storages(),
                  std::set<std::uint64_t>());
  memory_->take_over(progress.placement());
  job_.arrays.inputs()
      .fill(*job_.submission)
      .IgnoreError();  // it cannot fail, since it did not for the last daemon
  follow_agents();
  phase_ = Phase::running;
  if (job_.stream) {
    job_.stream->feed().rewind(standing.batches());
    execution_->set_stream_open(!standing.closed());
  }
  if (standing.held())
    execution_->steering().release_again(progress.steers().empty() ? stored::Steer()
                                                                   : *progress.steers().rbegin());
  if (!job_.stop_reason.ok()) execution_->stop(job_.stop_reason);
}

void JobAttempt::follow_agents() {
  job_.snapshot.note_job_started();
  work_ = uses_.admission.note_work();
  execution_ = uses_.dispatcher.follow(
      job_.id(), job_.wake, [this](const stored::Steer& steer) { *job_.record.edit().add_steers() = steer; });
  for (const stored::Steer& steer : job_.record.get().steers())
    execution_->steering().not_before(steer.iteration());
}

// Returns whether the job may succeed: a client that is told so counts on the spool having its tasks.
bool JobAttempt::feed_agents() {
  if (!job_.stream) return true;
  if (const absl::Status fed = job_.stream->pump(*execution_); !fed.ok()) {
    execution_->stop(fed);
    return true;
  }
  return job_.stream->spooled() || !job_.stop_reason.ok();
}

JobAttempt::Outcome JobAttempt::await_agents() {
  const bool fed = feed_agents();
  if (!job_.files.status().ok()) execution_->stop(job_.files.status());
  execution_->describe(job_.description);
  if (const std::string& text = job_.record.get().warning(); !text.empty()) {
    v1::Scalar& warning = (*job_.description.mutable_scalars())["warning"];
    warning.set_text(absl::StrCat(warning.text(), warning.text().empty() ? "" : " ", text));
  }
  if (!execution_->quiet()) return waiting();
  absl::Status verdict = execution_->verdict();
  if (verdict.ok() && !fed) return waiting();
  const std::optional<AttemptState> reason = reason_to_start_again(verdict);
  if (!reason) return take_outputs(std::move(verdict));
  if (execution_->saving()) return waiting();
  execution_->retire(false);
  return {*reason, std::move(verdict)};
}

std::optional<AttemptState> JobAttempt::reason_to_start_again(const absl::Status& verdict) const {
  if (verdict.ok() || !job_.stop_reason.ok()) return std::nullopt;
  if (execution_->snapshot_fault() == internal::JobFailure::DAMAGED) return AttemptState::snapshot_damaged;
  if (execution_->snapshot_fault() == internal::JobFailure::STALE) return AttemptState::snapshot_unusable;
  if (job_.stream || !job_.arrays.can_undo_writes(execution_->written(), job_.snapshot.storages()))
    return std::nullopt;
  if (execution_->met_damaged_page() && !job_.record.get().repeated()) return AttemptState::page_damaged;
  const bool can_page = !memory_->pins() && !job_.description.no_paging() &&
                        std::ranges::min(uses_.membership.disk_budgets()) > 0;
  if (is_out_of_memory(verdict) && can_page && !execution_->only_failed_to_write())
    return AttemptState::outgrown;
  return std::nullopt;
}

JobAttempt::Outcome JobAttempt::take_outputs(absl::Status verdict) {
  absl::Status unwritten;
  if (job_.stop_reason.ok() && execution_->only_failed_to_write() && !execution_->met_damaged_page())
    std::swap(unwritten, verdict);
  if (verdict.ok()) verdict = job_.files.status();
  if (verdict.ok()) verdict = JobOutputs::check(job_.workflow(), execution_->report());
  // A job that outgrows its survey shows only now that the agents which remain are too small.
  const bool outgrown = is_out_of_memory(verdict) && job_.snapshot.usable().has_files();
  if (outgrown && execution_->saving()) return waiting();
  execution_->retire(verdict.ok(), !unwritten.ok());
  if (outgrown) return {AttemptState::does_not_fit, std::move(verdict)};
  if (!verdict.ok()) return failed(std::move(verdict));
  outputs_.emplace(job_, std::move(unwritten));
  if (absl::Status status = outputs_->adopt(uses_.storages, *execution_); !status.ok())
    return failed(std::move(status));
  memory_->release();
  outputs_->ask_for_replies(uses_.links);
  return phase_done();
}

std::set<std::uint64_t> JobAttempt::written() const {
  std::set<std::uint64_t> written = job_.snapshot.storages();
  if (execution_) written.insert(execution_->written().begin(), execution_->written().end());
  return written;
}

absl::Status JobAttempt::commit() {
  outputs_->set_origin(uses_.origins, uses_.storages, *execution_, memory_->inputs().storages(), written());
  return outputs_->commit(uses_.arrays, *execution_);
}

}  // namespace tileyard
