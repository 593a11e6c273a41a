#include "daemon/state/checkpoints.h"

#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr Seconds kLongestBetweenLooks{0.5};
// A checkpoint cannot always relieve the spool or the lineage, so those that try to keep their distance.
constexpr Seconds kLeastBetweenReliefs{5};

// Whether an array with this origin should not wait for the period: it is at risk although the spool is on,
// or it comes from a long job, whose snapshot went when it succeeded.
bool is_urgent(const Origin& origin, const Settings& settings, const Jobs& jobs) {
  const Seconds long_job = settings.checkpoint_every / 2;
  if (origin.lost()) return settings.spool_budget > 0;
  const auto job = jobs.all().find(origin.record.job().job());
  if (job == jobs.all().end()) return false;
  const v1::Job& description = job->second->description;
  const Seconds ran(description.end_time().seconds() - description.start_time().seconds());
  return (description.restarts() > 0 ? Seconds(description.seconds()) : ran) > long_job;
}

}  // namespace

Checkpoints::Checkpoints(Resources& resources, Jobs& jobs, const JournalContents& contents)
    : resources_(resources),
      jobs_(jobs),
      last_end_(resources.strand.now()),
      waker_(resources.strand, [this] { look(); }) {
  for_each_row(contents, stored::Row::kCluster, [&](const stored::Row& row) {
    if (row.cluster().has_checkpoint()) latest_ = row.cluster().checkpoint();
  });
  if (resources_.ledger.journalled() && resources_.settings.checkpoint_every > Seconds{0}) consider();
}

void Checkpoints::consider() {
  const Seconds period = resources_.settings.checkpoint_every;
  alarm_ = resources_.strand.after(std::min(period, kLongestBetweenLooks), [this] { consider(); });
  if (busy() || !resources_.membership.ready()) return;
  const Seconds since = resources_.strand.now() - last_end_;
  if (since >= period) {
    const auto runs = [](const auto& entry) { return entry.second->run->running(); };
    if (!unsaved().empty() || std::ranges::any_of(jobs_.unfinished(), runs)) return request();
    last_end_ = resources_.strand.now();
  } else if (since >= kLeastBetweenReliefs) {
    const bool tight = resources_.lineage.is_long() || resources_.archive.spool_is_tight();
    const auto due = [&](const auto& storage) {
      return tight || is_urgent(*storage->origin, resources_.settings, jobs_);
    };
    if (std::ranges::any_of(unsaved(), due)) request();
  }
}

void Checkpoints::request(const std::shared_ptr<CheckpointOrder>& order) {
  std::erase_if(waiting_, [](const auto& other) { return other.expired(); });
  waiting_.push_back(order);
  wanted_ = true;
  waker_();
}

void Checkpoints::interrupt() {
  if (!attempt_ || attempt_->syncing) return;
  waiting_.insert(waiting_.end(), attempt_->orders.begin(), attempt_->orders.end());
  wanted_ = true;
  attempt_ = nullptr;
  waker_();
}

StorageList Checkpoints::unsaved() const {
  StorageList storages = resources_.storages.all();
  std::erase_if(storages, [&](const auto& storage) {
    if (!storage->can_be_saved()) return true;
    const Origin& origin = *storage->origin;
    return origin.saved() && (!origin.record.saved().scratch() || !resources_.ledger.journalled());
  });
  return storages;
}

void Checkpoints::look() {
  if (!resources_.membership.ready()) return resources_.membership.changed().wait(waker_.wake());
  if (!attempt_ && wanted_) begin();
  if (!attempt_ || attempt_->syncing) return;
  if (!attempt_->arrays->done() || !std::ranges::all_of(attempt_->jobs, &JobSnapshot::done)) return;
  absl::Status status = attempt_->arrays->status();
  for (const JobSnapshot& job : attempt_->jobs) status.Update(job.status());
  if (!status.ok()) return end(status);
  commit();
  attempt_->syncing = resources_.ledger.when_synced([this](const absl::Status& synced) { end(synced); });
}

void Checkpoints::begin() {
  wanted_ = false;
  attempt_ = std::make_unique<Attempt>();
  attempt_->orders = std::exchange(waiting_, {});
  attempt_->start = resources_.strand.now();
  const bool scratch = !resources_.ledger.journalled();
  if (!resources_.archive.has_folder(scratch))
    return end(failure(v1::Error::DISK_FAILED, "the cluster has no directory to write to"));
  resources_.archive.note_checkpoint();
  for (const auto& [id, job] : jobs_.unfinished()) {
    if (!scratch && job->run->running()) attempt_->jobs.emplace_back(resources_, job, waker_.wake());
  }
  attempt_->arrays.emplace(resources_, unsaved(), scratch, waker_.wake());
}

void Checkpoints::commit() {
  v1::Checkpoint checkpoint;
  std::int64_t written = attempt_->arrays->commit();
  for (JobSnapshot& job : attempt_->jobs) written += job.commit();
  attempt_->arrays.reset();
  attempt_->jobs.clear();
  if (!resources_.ledger.journalled()) return;

  std::int64_t bytes = 0;
  for (const auto& [number, origin] : resources_.lineage.all()) bytes += origin->record.saved().bytes();
  for (const auto& [id, job] : jobs_.unfinished()) {
    const stored::Snapshot& snapshot = job->run->snapshot();
    bytes += snapshot.files().bytes();
    if (snapshot.has_files()) checkpoint.set_jobs(checkpoint.jobs() + 1);
  }
  checkpoint.set_id(resources_.record.checkpoint().id() + 1);
  *checkpoint.mutable_create_time() = wall_time();
  checkpoint.set_seconds((resources_.strand.now() - attempt_->start).count());
  checkpoint.set_bytes(bytes);
  checkpoint.set_written_bytes(written);
  checkpoint.set_arrays(std::ranges::count_if(
      resources_.catalogue.entries(), [](const auto& entry) { return entry.second->contents != nullptr; }));
  *resources_.record.mutable_checkpoint() = std::move(checkpoint);
  resources_.row.touch();
}

void Checkpoints::end(const absl::Status& status) {
  absl::StatusOr<v1::Checkpoint> result = resources_.record.checkpoint();
  if (!status.ok()) {
    result = failure(as_error(status).reason(),
                     "the checkpoint failed, and the last good state is untouched: ", status.message());
  } else if (resources_.ledger.journalled()) {
    latest_ = *result;
    resources_.settings.log(absl::StrCat("checkpoint ", result->id(), " is complete: ",
                                         format_bytes(static_cast<double>(result->written_bytes())), " in ",
                                         result->seconds(), " s"));
  }
  resources_.archive.sweep_soon();
  resources_.warn("checkpoint", std::string(result.status().message()));
  for (const auto& waiting : attempt_->orders) {
    if (const auto order = waiting.lock()) {
      order->result = result;
      order->on_result();
    }
  }
  attempt_ = nullptr;
  last_end_ = resources_.strand.now();
  waker_();
}

}  // namespace tileyard
