#include "daemon/recovery/recovery.h"

#include "core/byte_count.h"
#include "core/workflow/messages.h"
#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

// How many agents hold each storage.
std::map<std::uint64_t, std::size_t> holders_of(const Membership::Standings& standings) {
  std::map<std::uint64_t, std::size_t> holders;
  for (const internal::Standing* standing : standings) {
    for (const std::uint64_t storage : standing->storages()) ++holders[storage];
  }
  return holders;
}

}  // namespace

Recovery::Recovery(const Uses& uses) : uses_(uses), waker_(uses.strand, [this] { look(); }) {}

void Recovery::begin(const stored::Epoch* epoch) {
  uses_.membership.begin(*this, epoch);
  if (epoch != nullptr && epoch->number() > 0 && uses_.membership.state() == v1::Cluster::STARTING)
    on_epoch_ended();
}

void Recovery::on_epoch_ended() {
  if (!since_) since_ = uses_.strand.now();
  uses_.record.set_settled(false);
  rebuild_ = nullptr;
  uses_.rebuilder.interrupt();
  uses_.checkpoints.interrupt();
  uses_.loader.interrupt();
  uses_.safekeeping.interrupt();
  for (const auto& [id, job] : uses_.jobs.unfinished()) job->run->leave_agents();
  for (const auto& storage : uses_.storages.all()) {
    storage->wanted = storage->wanted || storage->on_agents() || !storage->error.ok();
    uses_.storages.move(*storage, Storage::Place::nowhere);
  }
}

// Agents act without waiting for the journal, so they may be ahead of it, and the last messages of a daemon
// may not have reached them. They go on only if they are exactly where it says. Otherwise a new epoch begins,
// which is always safe.
bool Recovery::can_go_on(const Membership::Standings& standings) const {
  if (!uses_.record.get().settled()) return false;
  const Jobs::ById& jobs = uses_.jobs.unfinished();
  const auto placed =
      std::ranges::count_if(jobs, [](const auto& entry) { return entry.second->run->placed(); });
  std::map<std::int64_t, std::int64_t> batches;
  for (const internal::Standing* standing : standings) {
    if (standing->last_run() != uses_.record.get().last_run() || standing->jobs_size() != placed)
      return false;
    for (const internal::JobStanding& job : standing->jobs()) {
      if (batches.try_emplace(job.job(), job.batches()).first->second != job.batches()) return false;
      const auto found = jobs.find(job.job());
      if (found == jobs.end() || !found->second->run->placed() || !found->second->run->can_go_on(job))
        return false;
    }
  }
  return true;
}

void Recovery::on_rejoin(const Membership::Standings& standings) {
  const std::int32_t agents = uses_.membership.agent_count();
  uses_.admission.set_budgets(uses_.membership.budgets(), uses_.membership.disk_budgets());
  auto strays = holders_of(standings);
  for (const auto& storage : uses_.storages.all()) {
    // Tiles that the journal says are not in memory may be those that a failed job has half written.
    const bool held = std::exchange(storage->wanted, false) && strays[storage->id] == standings.size();
    if (held) strays.erase(storage->id);
    uses_.storages.lay_out(*storage, layout_from(storage->layout, agents).value());
    uses_.storages.move(*storage, held ? Storage::Place::agents : Storage::Place::away);
  }
  for (const auto& [storage, holders] : strays) {
    if (holders > 0) uses_.storages.drop(storage);
  }
  // The agents agree about each job, except that only some of them may be held for a change of its
  // parameters.
  std::map<std::int64_t, internal::JobStanding> jobs;
  for (const internal::Standing* standing : standings) {
    for (const internal::JobStanding& job : standing->jobs()) jobs[job.job()].MergeFrom(job);
  }
  for (const auto& [id, job] : jobs) uses_.jobs.unfinished().at(id)->run->go_on(job);
}

void Recovery::on_formed(bool rejoined) {
  if (rejoined) {
    uses_.settings.log("the agents have rejoined");
    return open();
  }
  uses_.admission.set_budgets(uses_.membership.budgets(), uses_.membership.disk_budgets());
  const Settings::Start start = has_opened_ ? Settings::Start::restart : uses_.settings.start;
  if (start == Settings::Start::reopen) {
    since_.reset();
    uses_.record.set_recoveries(0);
  }
  StorageList targets;
  for (const auto& storage : uses_.storages.all()) {
    if (!storage->origin) continue;
    uses_.storages.lay_out(
        *storage, layout_for_agents(storage->origin->layout_of(storage->id), uses_.membership.agent_count()));
    uses_.storages.move(*storage, Storage::Place::away);
    if (start == Settings::Start::reopen) storage->wanted = storage->origin->lost();
    // An array that a job is writing comes back from that job's snapshot.
    if (storage->writing) storage->wanted = false;
    if (!storage->wanted) continue;
    if (storage->error.ok()) storage->lost_with = uses_.membership.name_of_lost();
    storage->error = absl::OkStatus();
    targets.push_back(storage);
  }
  using enum Rebuild::Purpose;
  rebuild_ =
      uses_.rebuilder.begin(targets, start == Settings::Start::resume ? resume : recovery, waker_.wake());
  waker_();
}

void Recovery::look() {
  if (!rebuild_ || !uses_.membership.error().ok()) return;
  const absl::StatusOr<bool> over = rebuild_->advance();
  if (over.ok() && !*over) return;
  rebuild_ = nullptr;
  if (!over.ok()) return uses_.membership.fail(over.status());
  report_losses();
  if (since_) {
    uses_.record.set_recoveries(uses_.record.get().recoveries() + 1);
    uses_.settings.log(absl::StrCat("recovered in ", (uses_.strand.now() - *since_).count(), " s on ",
                                    uses_.membership.agent_count(), " agents"));
  }
  open();
}

void Recovery::report_losses() {
  double bytes = 0;
  for (const auto& storage : uses_.storages.all()) {
    if (!std::exchange(storage->wanted, false) || storage->on_agents()) continue;
    if (as_error(storage->loss("")).reason() != v1::Error::DATA_LOST)
      bytes += static_cast<double>(storage->total());
    uses_.storages.move(*storage, Storage::Place::away);
  }
  uses_.warnings.set(
      "room", bytes == 0 ? ""
                         : absl::StrCat("the agents have too little memory for all arrays, so ",
                                        format_bytes(bytes), " were left on disk until they are used"));
  if (const std::string losses = uses_.arrays.describe_losses(); !losses.empty())
    uses_.settings.log("warning: " + losses);
}

void Recovery::open() {
  has_opened_ = true;
  since_.reset();
  uses_.record.set_settled(true);
  uses_.cluster_files.sweep_soon();
  uses_.membership.open();
}

void Recovery::on_crash(const internal::Crash& crash, const std::string& host, std::int64_t epoch) {
  const std::string culprit = crash.task().empty() ? "a routine" : "the task " + crash.task();
  uses_.settings.log(
      absl::StrCat("the agent on ", host, " crashed with ", crash.message(),
                   crash.job() == 0 ? "" : absl::StrCat(" in ", culprit, " of job ", crash.job())));
  v1::Error error;
  error.set_reason(v1::Error::FAILED);
  error.set_task(crash.task());
  error.set_message(absl::StrCat(culprit, " crashed the agent on ", host, " with ", crash.message(),
                                 ", also when the job was tried again"));
  if (const auto job = uses_.jobs.unfinished().find(crash.job()); job != uses_.jobs.unfinished().end())
    return job->second->run->note_crash(epoch, as_status(error));
  for (const auto& [number, origin] : uses_.origins.all()) {
    if (origin->record.has_job() && origin->record.job().job() == crash.job() && origin->crashes.add(epoch))
      uses_.origins.lose(*origin, error.message());
  }
}

}  // namespace tileyard
