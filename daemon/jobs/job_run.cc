#include "daemon/jobs/job_run.h"

#include "daemon/calls/failure.h"
#include "daemon/durability/origins.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/clocks.h"

namespace tileyard {
namespace {

constexpr int kPatiencesForClient = 3;

}  // namespace

JobRun::JobRun(const Uses& uses, CheckedWorkflow workflow, bool trace, v1::Job& description, const Wake& wake)
    : uses_(uses),
      job_(uses.job, std::move(workflow), trace, description, wake),
      attempt_(std::make_unique<JobAttempt>(uses.attempt, job_)) {
  *job_.record.edit().mutable_plugins() = uses.membership.code().plugins();
  wake();
}

JobRun::JobRun(const Uses& uses, const stored::Request& request, stored::Progress progress,
               const NamedArrays::Versions& versions, v1::Job& description, const Wake& wake)
    : uses_(uses),
      job_(uses.job, CheckedWorkflow::restore(request, versions), request, std::move(progress), versions,
           description, wake),
      attempt_(std::make_unique<JobAttempt>(uses.attempt, job_)) {
  const bool same_cluster = uses.settings.start == Settings::Start::restart;
  job_.inherited = !same_cluster || paused();
  // Checksums that were taken now could be those of a changed file, so its time of change has to tell.
  if (job_.inherited && !job_.files.known())
    job_.submission->set_accepted(seconds_of(description.create_time()));
  job_.snapshot.take_over(job_.inherited);
  if (!same_cluster) job_.record.edit().set_paused(uses.settings.start == Settings::Start::reopen);
  show_paused();
  if (placed()) {
    job_.arrays.mark_all_writing();
  } else {
    job_.arrays.mark_only_writing(job_.snapshot.storages());
  }
  if (job_.stream && !job_.stream->feed().closed())
    await_client(same_cluster && !request.request_id().empty());
}

void JobRun::await_client(bool can_return) {
  const auto give_up = [this](std::string_view more) {
    stop(failure(v1::Error::DATA_LOST, "the daemon went away before job ", job_.id(),
                 " had been sent its last task", more, ": submit it again"));
  };
  if (!can_return) return give_up("");
  job_.stream->await_client(kPatiencesForClient * uses_.settings.patience,
                            [give_up] { give_up(", and its client has not sent the stream again"); });
}

void JobRun::record(stored::Request& request) const {
  *request.mutable_workflow() = job_.workflow();
  request.set_streamed(job_.submission->streamed());
  job_.arrays.record(request);
}

std::optional<absl::Status> JobRun::advance() {
  if (const absl::Status& lost = uses_.membership.error(); !lost.ok()) {
    stop(lost);
    return fail(lost);
  }
  if (!job_.stop_reason.ok() && !placed()) {
    if (attempt_->loading_blank_inputs()) return std::nullopt;
    return fail(job_.stop_reason);
  }
  if (paused()) return std::nullopt;
  if (!uses_.membership.ready()) {
    if (!placed()) job_.description.set_waiting_for("the cluster to recover");
    return std::nullopt;
  }
  const JobAttempt::Outcome outcome = attempt_->advance();
  if (outcome.state == JobAttempt::Outcome::State::done) return attempt_->commit();
  if (const absl::Status error = react_to(outcome); !error.ok()) return fail(error);
  if (attempt_->phase() < JobAttempt::Phase::running && !knows_files()) job_.files.read_soon();
  return std::nullopt;
}

absl::Status JobRun::react_to(const JobAttempt::Outcome& outcome) {
  using enum JobAttempt::Outcome::State;
  const absl::Status& cause = outcome.cause;
  switch (outcome.state) {
    case waiting:
    case done:
      break;
    case failed:
      return cause;
    case input_held:
      if (!job_.inherited) return cause;
      pause(cause.message());
      break;
    case refused:
      return react_to_refusal(cause);
    case does_not_fit:
      return react_to_shortage(cause);
    case outgrown:
      job_.record.edit().set_outgrown(true);
      run_again(absl::StrCat("runs again, and pages: ", cause.message()));
      break;
    case page_damaged:
      job_.record.edit().set_repeated(true);
      job_.record.edit().set_warning(absl::StrCat("The job was repeated, because ", cause.message(), "."));
      run_again(absl::StrCat("is repeated: ", cause.message()));
      break;
    case snapshot_damaged:
      // The file may be mended, so it is given up only when somebody resumes the job all the same.
      if (job_.snapshot.take_inherited()) {
        pause(absl::StrCat(cause.message(), "; unless that is mended, it will start again from its inputs"));
      } else {
        drop_snapshot(cause.message());
      }
      break;
    case snapshot_unusable:
      drop_snapshot(cause.message());
      break;
  }
  return absl::OkStatus();
}

// A job that an earlier cluster took is not to blame if this one lacks a plugin or a data root of that.
absl::Status JobRun::react_to_refusal(const absl::Status& refusal) {
  if (!job_.inherited) return refusal;
  const auto& plugins = uses_.membership.code().plugins();
  for (const auto& [name, digest] : job_.record.get().plugins()) {
    if (plugins.contains(name)) continue;
    pause(absl::StrCat(refusal.message(), "; the cluster that took it had the plugin ", name));
    return absl::OkStatus();
  }
  const auto lacks_root = [](const absl::Status& status) {
    return !status.ok() && as_error(status).reason() == v1::Error::PERMISSION_DENIED;
  };
  if (!lacks_root(refusal) &&
      std::ranges::none_of(job_.arrays.inputs().storages(), lacks_root, &Storage::error))
    return refusal;
  pause(refusal.message());
  return absl::OkStatus();
}

// If a job fitted before agents were lost, and cannot even page now, the cluster fails instead of the job.
// The journal then keeps the job for a cluster that is large enough.
absl::Status JobRun::react_to_shortage(const absl::Status& shortage) {
  if (job_.inherited && uses_.settings.start != Settings::Start::resume) {
    pause(shortage.message());
    return absl::OkStatus();
  }
  if (job_.record.get().restarts() == 0 || !uses_.journal.enabled()) return shortage;
  uses_.membership.fail(too_small(shortage));
  return uses_.membership.error();
}

// The job is quiet, or its epoch is over.
void JobRun::start_over() {
  attempt_ = std::make_unique<JobAttempt>(uses_.attempt, job_);
  job_.files.start_over();
  job_.snapshot.forget_base();
  job_.arrays.mark_only_writing(job_.snapshot.storages());
  job_.record.edit().clear_placement();
  job_.description.set_state(paused() ? v1::Job::PAUSED : v1::Job::QUEUED);
  job_.description.set_restarts(job_.record.get().restarts());
}

void JobRun::run_again(std::string_view news) {
  uses_.settings.log(absl::StrCat("job ", job_.id(), " ", news));
  job_.arrays.undo_writes(attempt_->written());
  start_over();
  job_.wake();
}

void JobRun::drop_snapshot(std::string_view why) {
  job_.record.edit().set_warning(absl::StrCat("The job started again from its inputs: ", why, "."));
  uses_.warnings.set("stale", absl::StrCat("job ", job_.id(), " starts again from its inputs: ", why));
  job_.arrays.undo_writes(attempt_->written());
  job_.snapshot.mark_stale();
  start_over();
  job_.wake();
}

void JobRun::pause(std::string_view why) {
  uses_.settings.log(absl::StrCat("job ", job_.id(), " is paused: ", why));
  job_.arrays.undo_writes(attempt_->written());
  job_.record.edit().set_paused(true);
  start_over();
  show_paused();
  job_.description.set_waiting_for(
      absl::StrCat(job_.description.waiting_for(), "; it could not go on: ", why));
}

void JobRun::resume() {
  if (!paused()) return;
  job_.record.edit().set_paused(false);
  job_.description.set_state(v1::Job::QUEUED);
  job_.description.clear_waiting_for();
  show_paused();
  job_.wake();
}

// Tells the job's arrays and its description whether it is paused.
void JobRun::show_paused() {
  job_.arrays.mark_paused(job_.id(), paused());
  job_.record.touch();
  if (!paused()) return;
  job_.description.set_state(v1::Job::PAUSED);
  job_.description.set_waiting_for(absl::StrCat("'tileyard resume ", job_.id(), "'"));
}

absl::Status JobRun::fail(const absl::Status& cause) {
  return job_.arrays.fail(job_.id(), job_.workflow(), cause, attempt_->written());
}

void JobRun::stop(const absl::Status& reason) {
  job_.stop_reason.Update(reason);
  *job_.record.edit().mutable_stop() = as_error(job_.stop_reason);
  if (Execution* execution = attempt_->execution()) execution->stop(reason);
  job_.wake();
}

void JobRun::feed(internal::Batch batch) {
  job_.stream->feed().add(std::move(batch));
  job_.wake();
}

bool JobRun::starting() const {
  using Phase = JobAttempt::Phase;
  if (paused()) return false;
  if (!uses_.membership.ready()) return true;
  const Phase phase = attempt_->phase();
  if (phase >= Phase::running) return false;
  if (job_.record.get().restarts() > 0) return true;
  return phase == Phase::inputs ? job_.description.waiting_for().empty() : phase != Phase::memory;
}

absl::Status JobRun::steer(const std::shared_ptr<SteeringOrder>& order) {
  if (!job_.program) {
    auto program = compile_submission(*job_.submission, uses_.membership.functions());
    if (!program.ok()) return program.status();
    job_.program = *std::move(program);
  }
  const absl::Status status = job_.program->check_steering(order->params);
  if (!status.ok()) return bad_input(status.message());
  if (!running()) {
    return failure(v1::Error::WRONG_STATE, "job ", job_.id(), " cannot be steered: it ",
                   attempt_->execution() != nullptr ? "has ended" : "is not running yet");
  }
  attempt_->execution()->steering().add(order);
  return absl::OkStatus();
}

Trace JobRun::take_trace() {
  Execution* execution = attempt_->execution();
  return execution != nullptr ? execution->take_trace() : Trace{};
}

void JobRun::leave_agents() {
  stored::Progress& progress = job_.record.edit();
  if (placed()) progress.set_restarts(progress.restarts() + 1);
  progress.set_regrouped(true);
  start_over();
}

bool JobRun::can_go_on(const internal::JobStanding& standing) const {
  return !standing.paused() && (!job_.stream || !job_.stream->feed().closed() || standing.closed());
}

void JobRun::note_crash(std::int64_t epoch, const absl::Status& error) {
  stored::Progress& progress = job_.record.edit();
  Crashes crashes{progress.crashes(), progress.crash_epoch()};
  if (crashes.add(epoch)) stop(error);
  progress.set_crashes(crashes.count);
  progress.set_crash_epoch(crashes.epoch);
}

std::int64_t JobRun::begin_snapshot() {
  attempt_->execution()->set_saving(true);
  return job_.snapshot.take_base();
}

void JobRun::end_snapshot(const DiskRequest* request) {
  Execution& execution = *attempt_->execution();
  execution.set_saving(false);
  if (execution.quiet()) job_.wake();
  if (request != nullptr) job_.snapshot.replace(*request, uses_.membership.code());
}

}  // namespace tileyard
