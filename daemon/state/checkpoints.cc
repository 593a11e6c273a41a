#include "daemon/state/checkpoints.h"

#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr Seconds kLongestBetweenLooks{0.5};
// A checkpoint cannot always relieve the spool or the lineage, so those that try to keep their distance.
constexpr Seconds kLeastBetweenReliefs{5};

// Whether an array with this origin should not wait for the period: it is at risk although the spool is on;
// or it comes from a long job, whose snapshot went when it succeeded; or a link beside the user's file is
// kept for it.
bool is_urgent(const Origin& origin, const Settings& settings) {
  if (origin.lost()) return settings.spool_budget > 0;
  const stored::Recipe& recipe = origin.record.job();
  return Seconds(recipe.seconds()) > settings.checkpoint_every / 2 || !recipe.input_links().empty();
}

}  // namespace

Checkpoints::Checkpoints(Resources& resources, Jobs& jobs, const JournalContents& contents)
    : resources_(resources),
      jobs_(jobs),
      last_end_(resources.strand.now()),
      waker_(resources.strand, [this] { look(); }) {
  resources_.order_checkpoint = [this](const auto& order) { request(order); };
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
      return tight || is_urgent(*storage->origin, resources_.settings);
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
  if (attempt_ && !attempt_->syncing) {
    attempt_ = nullptr;
    wanted_ = true;
  }
  for (const Round& round : std::exchange(rounds_, {})) {
    waiting_.insert(waiting_.end(), round.orders.begin(), round.orders.end());
    wanted_ = true;
  }
  waker_();
}

StorageList Checkpoints::unsaved(bool spare_generated) const {
  StorageList storages = resources_.storages.all();
  std::erase_if(storages, [&](const auto& storage) {
    if (!storage->can_be_saved() || storage->temporary()) return true;
    const Origin& origin = *storage->origin;
    if (spare_generated && origin.only_generates()) return true;
    return origin.saved() && (!origin.record.saved().scratch() || !resources_.ledger.journalled());
  });
  return storages;
}

void Checkpoints::look() {
  if (!resources_.membership.ready()) return resources_.membership.changed().wait(waker_.wake());
  const auto has_news = [](const Round& round) {
    return std::ranges::any_of(round.jobs, &JobSnapshot::done);
  };
  if (!attempt_ && (wanted_ || std::ranges::any_of(rounds_, has_news))) begin();
  if (!attempt_ || attempt_->syncing || !attempt_->arrays->done() || !snapshots_settled()) return;
  std::list<JobSnapshot> snapshots;
  if (const absl::Status status = collect(snapshots); !status.ok()) return end(status);
  commit(std::move(snapshots));
  attempt_->syncing = resources_.ledger.when_synced([this](const absl::Status& synced) { end(synced); });
}

void Checkpoints::begin() {
  attempt_ = std::make_unique<Attempt>();
  attempt_->start = resources_.strand.now();
  attempt_->catching_up = !std::exchange(wanted_, false);
  const bool scratch = !resources_.ledger.journalled();
  if (attempt_->catching_up) {
    attempt_->arrays.emplace(resources_, StorageList(), scratch, waker_.wake());
    return;
  }
  if (!resources_.archive.has_folder(scratch)) {
    attempt_->orders = std::exchange(waiting_, {});
    return end(failure(v1::Error::DISK_FAILED, "the cluster has no directory to write to"));
  }
  resources_.archive.note_checkpoint();
  std::set<std::int64_t> under_way;
  for (const Round& round : rounds_) {
    for (const JobSnapshot& snapshot : round.jobs) under_way.insert(snapshot.job());
  }
  Round& round = rounds_.emplace_back();
  round.orders = std::exchange(waiting_, {});
  for (const auto& [id, job] : jobs_.unfinished()) {
    if (!scratch && job->run->running() && !under_way.contains(id))
      round.jobs.emplace_back(resources_, job, waker_.wake());
  }
  const bool spare_generated = std::ranges::all_of(round.orders, [](const auto& waiting) {
    const auto order = waiting.lock();
    return order && order->spares_generated;
  });
  attempt_->arrays.emplace(resources_, unsaved(spare_generated), scratch, waker_.wake());
}

// A job in a long task or team program may not reach its step for hours, so it is waited for only a while.
bool Checkpoints::snapshots_settled() {
  const auto done = [](const Round& round) { return std::ranges::all_of(round.jobs, &JobSnapshot::done); };
  if (attempt_->catching_up || attempt_->overdue || std::ranges::all_of(rounds_, done)) return true;
  if (attempt_->grace) return false;
  attempt_->grace = resources_.strand.after(resources_.settings.patience, [this] {
    attempt_->overdue = true;
    waker_();
  });
  return false;
}

// Takes the snapshots that are done, and has the attempt serve the orders that wait for no other. A failure
// goes to all.
absl::Status Checkpoints::collect(std::list<JobSnapshot>& snapshots) {
  absl::Status status = attempt_->arrays->status();
  for (Round& round : rounds_) {
    for (auto next = round.jobs.begin(); next != round.jobs.end();) {
      const auto job = next++;
      if (!job->done()) continue;
      status.Update(job->status());
      snapshots.splice(snapshots.end(), round.jobs, job);
    }
  }
  Round* late = nullptr;  // the latest so far that still has a job
  for (Round& round : rounds_) {
    if (!round.jobs.empty()) late = &round;
    for (const auto& waiting : std::exchange(round.orders, {})) {
      if (const auto order = waiting.lock())
        (late != nullptr && status.ok() && order->patient ? late->orders : attempt_->orders).push_back(order);
    }
  }
  rounds_.remove_if([](const Round& round) { return round.jobs.empty(); });
  return status;
}

void Checkpoints::commit(std::list<JobSnapshot> snapshots) {
  v1::Checkpoint checkpoint;
  std::int64_t written = attempt_->arrays->commit();
  for (JobSnapshot& job : snapshots) written += job.commit();
  attempt_->arrays.reset();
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
  // One that only caught up says nothing about the arrays.
  const bool whole = !attempt_->catching_up;
  if (whole || !status.ok()) resources_.warn("checkpoint", std::string(result.status().message()));
  resources_.warn(
      "snapshot",
      rounds_.empty()
          ? ""
          : absl::StrCat("the latest checkpoint went ahead without job ", rounds_.front().jobs.front().job(),
                         ", which is still in a long task or team program, or being written"));
  for (const auto& waiting : attempt_->orders) {
    if (const auto order = waiting.lock()) {
      order->result = result;
      order->on_result();
    }
  }
  attempt_ = nullptr;
  if (whole) last_end_ = resources_.strand.now();
  waker_();
}

}  // namespace tileyard
