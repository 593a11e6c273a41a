#include "daemon/recovery/checkpoints.h"

#include <numeric>

#include "core/byte_count.h"
#include "daemon/calls/failure.h"
#include "daemon/strand/clocks.h"

namespace tileyard {
namespace {

constexpr Seconds kLongestBetweenLooks{0.5};
// A checkpoint does not always free the spool or lessen the jobs to repeat, so it is not tried again at once.
constexpr Seconds kLeastBetweenEarlyOnes{5};

// Whether an array with this origin should not wait for the period: it is at risk although the spool is on;
// or it comes from a long job, whose snapshot went when it succeeded; or a link beside the user's file is
// kept for it.
bool is_urgent(const Origin& origin, const Settings& settings) {
  if (origin.lost()) return settings.spool_budget > 0;
  const stored::Recipe& recipe = origin.record.job();
  return Seconds(recipe.seconds()) > settings.checkpoint_every / 2 || !recipe.input_links().empty();
}

}  // namespace

Checkpoints::Checkpoints(const Uses& uses)
    : uses_(uses), last_end_(uses.strand.now()), waker_(uses.strand, [this] { look(); }) {
  if (uses_.record.get().has_checkpoint()) latest_ = uses_.record.get().checkpoint();
  if (uses_.journal.enabled() && uses_.settings.checkpoint_every > Seconds{0}) consider();
}

std::string Checkpoints::lack_of_room() const {
  const std::optional<std::int64_t> room = uses_.settings.room_for_checkpoints;
  if (!room || !uses_.membership.ready()) return "";
  const std::vector<Index> budgets = uses_.membership.budgets();
  const Index memory = std::reduce(budgets.begin(), budgets.end());
  if (memory <= *room) return "";
  return absl::StrCat("the disk for checkpoints has room for ", format_bytes(static_cast<double>(*room)),
                      ", and the agents have ", format_bytes(static_cast<double>(memory)),
                      " of memory: larger work could not be saved. Name a larger disk with --checkpoint-dir");
}

void Checkpoints::consider() {
  const Seconds period = uses_.settings.checkpoint_every;
  alarm_ = uses_.strand.after(std::min(period, kLongestBetweenLooks), [this] { consider(); });
  if (busy() || !uses_.membership.ready()) return;
  const Seconds since = uses_.strand.now() - last_end_;
  if (since >= period) {
    const auto runs = [](const auto& entry) { return entry.second->run->running(); };
    if (!unsaved().empty() || std::ranges::any_of(uses_.jobs.unfinished(), runs)) return request();
    last_end_ = uses_.strand.now();
  } else if (since >= kLeastBetweenEarlyOnes) {
    const bool tight = uses_.origins.has_many_jobs() || uses_.cluster_files.spool_is_tight();
    const auto due = [&](const auto& storage) {
      return tight || is_urgent(*storage->origin, uses_.settings);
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
  StorageList storages = uses_.storages.all();
  std::erase_if(storages, [&](const auto& storage) {
    if (!storage->can_be_saved() || storage->temporary()) return true;
    const Origin& origin = *storage->origin;
    if (spare_generated && origin.only_generates()) return true;
    return origin.saved() && (!origin.record.saved().scratch() || !uses_.journal.enabled());
  });
  return storages;
}

void Checkpoints::look() {
  if (!uses_.membership.ready()) return uses_.membership.changed().wait(waker_.wake());
  const auto has_news = [](const Round& round) {
    return std::ranges::any_of(round.jobs, &JobSnapshot::done);
  };
  if (!attempt_ && (wanted_ || std::ranges::any_of(rounds_, has_news))) begin();
  if (!attempt_ || attempt_->syncing || !attempt_->arrays->done() || !snapshots_settled()) return;
  std::list<JobSnapshot> snapshots;
  if (const absl::Status status = collect(snapshots); !status.ok()) return end(status);
  commit(std::move(snapshots));
  attempt_->syncing = uses_.journal.when_synced([this](const absl::Status& synced) { end(synced); });
}

void Checkpoints::begin() {
  attempt_ = std::make_unique<Attempt>();
  attempt_->start = uses_.strand.now();
  attempt_->catching_up = !std::exchange(wanted_, false);
  const bool scratch = !uses_.journal.enabled();
  if (attempt_->catching_up) {
    attempt_->arrays = uses_.saver.save(StorageList(), scratch, waker_.wake());
    return;
  }
  if (!uses_.cluster_files.has_folder(scratch)) {
    attempt_->orders = std::exchange(waiting_, {});
    return end(failure(v1::Error::DISK_FAILED, "the cluster has no directory to write to"));
  }
  uses_.cluster_files.note_checkpoint();
  std::set<std::int64_t> under_way;
  for (const Round& round : rounds_) {
    for (const JobSnapshot& snapshot : round.jobs) under_way.insert(snapshot.job());
  }
  Round& round = rounds_.emplace_back();
  round.orders = std::exchange(waiting_, {});
  for (const auto& [id, job] : uses_.jobs.unfinished()) {
    if (!scratch && job->run->running() && !under_way.contains(id))
      round.jobs.emplace_back(uses_.links, uses_.cluster_files, job, waker_.wake());
  }
  const bool spare_generated = std::ranges::all_of(round.orders, [](const auto& waiting) {
    const auto order = waiting.lock();
    return order && order->spares_generated;
  });
  attempt_->arrays = uses_.saver.save(unsaved(spare_generated), scratch, waker_.wake());
}

// A job in a long task or team program may not reach the position of its snapshot for hours, so it is waited
// for only a while.
bool Checkpoints::snapshots_settled() {
  const auto done = [](const Round& round) { return std::ranges::all_of(round.jobs, &JobSnapshot::done); };
  if (attempt_->catching_up || attempt_->overdue || std::ranges::all_of(rounds_, done)) return true;
  if (attempt_->grace) return false;
  attempt_->grace = uses_.strand.after(uses_.settings.patience, [this] {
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
      const auto order = waiting.lock();
      if (!order) continue;
      const bool waits_longer = late != nullptr && status.ok() && order->patient;
      Orders& orders = waits_longer ? late->orders : attempt_->orders;
      orders.push_back(order);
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
  if (!uses_.journal.enabled()) return;

  std::int64_t bytes = 0;
  for (const auto& [number, origin] : uses_.origins.all()) bytes += origin->record.saved().bytes();
  for (const auto& [id, job] : uses_.jobs.unfinished()) {
    const stored::Snapshot& snapshot = job->run->snapshot().usable();
    bytes += snapshot.files().bytes();
    if (snapshot.has_files()) checkpoint.set_jobs(checkpoint.jobs() + 1);
  }
  checkpoint.set_id(uses_.record.get().checkpoint().id() + 1);
  *checkpoint.mutable_create_time() = wall_time();
  checkpoint.set_seconds((uses_.strand.now() - attempt_->start).count());
  checkpoint.set_bytes(bytes);
  checkpoint.set_written_bytes(written);
  checkpoint.set_arrays(std::ranges::count_if(
      uses_.arrays.entries(), [](const auto& entry) { return entry.second->contents != nullptr; }));
  uses_.record.set_checkpoint(std::move(checkpoint));
}

void Checkpoints::end(const absl::Status& status) {
  absl::StatusOr<v1::Checkpoint> result = uses_.record.get().checkpoint();
  if (!status.ok()) {
    result = failure(as_error(status).reason(),
                     "the checkpoint failed, and the last good state is untouched: ", status.message());
  } else if (uses_.journal.enabled()) {
    latest_ = *result;
    uses_.settings.log(absl::StrCat("checkpoint ", result->id(), " is complete: ",
                                    format_bytes(static_cast<double>(result->written_bytes())), " in ",
                                    result->seconds(), " s"));
  }
  uses_.cluster_files.sweep_soon();
  // One that only caught up says nothing about the arrays.
  const bool whole = !attempt_->catching_up;
  if (whole || !status.ok()) uses_.warnings.set("checkpoint", std::string(result.status().message()));
  uses_.warnings.set(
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
  if (whole) last_end_ = uses_.strand.now();
  waker_();
}

}  // namespace tileyard
