#include "daemon/recovery/safe_stop.h"

#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

// A job that has only just begun has no snapshot yet, so it gets a few more checkpoints.
constexpr int kMostTries = 3;

}  // namespace

SafeStop::SafeStop(const Uses& uses, bool patient, Done done)
    : uses_(uses), patient_(patient), done_(std::move(done)), waker_(uses.strand, [this] { look(); }) {
  waker_();
}

void SafeStop::look() {
  if (!done_) return;
  const absl::StatusOr<bool> over = advance();
  if (over.ok() && !*over) return;
  pause_ = {};
  std::exchange(done_, nullptr)(over.status());
}

absl::StatusOr<bool> SafeStop::advance() {
  // A cluster that has failed, or has not begun, leaves its journal as it is.
  Membership& membership = uses_.membership;
  if (!uses_.journal.enabled() || !membership.check_takes_work().ok()) return true;
  membership.changed().wait(waker_.wake());
  if (!membership.ready()) pause_ = {};
  if (!membership.ready() || (rebuild_ && !rebuild_->done) || (checkpoint_ && !checkpoint_->result))
    return false;

  if (checkpoint_ && checkpoint_->result->ok() && !std::exchange(swept_, true)) {
    uses_.cluster_files.sweep_now(waker_.wake());
    return false;
  }
  swept_ = false;
  const std::shared_ptr<CheckpointOrder> written = std::exchange(checkpoint_, nullptr);
  if (written && !written->result->ok()) return written->result->status();
  rebuild_ = uses_.rebuilder.order(unwritten_and_away(), waker_.wake());
  if (rebuild_) {
    pause_ = {};
    return false;
  }
  if (written && uses_.checkpoints.unsaved(true).empty()) {
    absl::Status status = check_running_jobs();
    if (status.ok()) return true;
    if (++tries_ == kMostTries) return status;
  }
  pause_ = uses_.admission.pause();
  checkpoint_ = std::make_shared<CheckpointOrder>(
      CheckpointOrder{.on_result = waker_.wake(), .patient = patient_, .spares_generated = true});
  uses_.checkpoints.request(checkpoint_);
  return false;
}

// One that has failed to come back stays as its origin has it.
StorageList SafeStop::unwritten_and_away() const {
  StorageList storages = uses_.storages.all();
  std::erase_if(storages, [](const auto& storage) {
    return !storage->origin || storage->temporary() || storage->writing || !storage->error.ok() ||
           storage->origin->only_generates();
  });
  return storages;
}

absl::Status SafeStop::check_running_jobs() const {
  for (const auto& [id, job] : uses_.jobs.unfinished()) {
    if (job->run->stream_at_risk()) {
      return failure(
          v1::Error::WRONG_STATE, "job ", id,
          " is a stream, and the spool does not have all its tasks: try again when the job has ended");
    }
    const std::string name = job->run->input_at_risk();
    if (name.empty()) continue;
    return failure(
        v1::Error::WRONG_STATE, "job ", id, " may be changing the array ", in_quotes(name),
        ", of which neither the spool nor a snapshot has a copy: try again when the job has ended");
  }
  return absl::OkStatus();
}

}  // namespace tileyard
