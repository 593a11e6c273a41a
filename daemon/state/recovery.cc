#include "daemon/state/recovery.h"

#include "core/byte_count.h"
#include "core/workflow/messages.h"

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

Recovery::Recovery(Resources& resources, Jobs& jobs, Checkpoints& checkpoints,
                   const JournalContents& contents)
    : resources_(resources),
      jobs_(jobs),
      checkpoints_(checkpoints),
      waker_(resources.strand, [this] { look(); }) {
  const stored::Epoch* epoch = nullptr;
  for (const auto& [key, row] : contents) {
    if (row.has_cluster()) resources_.record = row.cluster();
    if (row.has_epoch()) epoch = &row.epoch();
  }
  note_settings();
  resources_.links.set_last_run(resources_.record.last_run());
  restore(contents, epoch == nullptr ? 1 : std::max(epoch->identities_size(), 1));
  resources_.membership.begin(*this, epoch);
  if (epoch != nullptr && epoch->number() > 0 && resources_.membership.state() == v1::Cluster::STARTING)
    on_break();
}

// What a later cluster needs to go on with this one's work.
void Recovery::note_settings() {
  const Settings& settings = resources_.settings;
  stored::Cluster& record = resources_.record;
  record.set_scratch(settings.scratch);
  if (settings.start == Settings::Start::resume) record.clear_data_roots();
  for (const std::string& root : settings.data_roots) {
    if (std::ranges::count(record.data_roots(), root) == 0) record.add_data_roots(root);
  }
}

void Recovery::restore(const JournalContents& contents, std::int32_t agents) {
  resources_.leases.restore(contents);
  const StorageList storages = resources_.storages.restore(contents, resources_.lineage, agents);
  Catalogue::Versions versions = resources_.catalogue.restore(contents, resources_.storages);
  jobs_.restore(contents, versions);
  resources_.ledger.erase_unclaimed();

  // What no job has promised was to come from an upload.
  for_each_row(contents, stored::Row::kRequest, [&](const stored::Row& row) {
    for (const auto& [name, number] : row.request().changed()) versions.erase(number);
    for (const auto& [key, number] : row.request().kept()) versions.erase(number);
  });
  for (const auto& [number, version] : versions) {
    if (version->pending()) resources_.catalogue.abandon_upload(*version);
  }
}

void Recovery::on_break() {
  if (!since_) since_ = resources_.strand.now();
  resources_.record.set_settled(false);
  resources_.row.touch();
  rebuild_ = nullptr;
  resources_.rebuilds.interrupt();
  checkpoints_.interrupt();
  resources_.spill.interrupt();
  for (const auto& [id, job] : jobs_.unfinished()) job->run->leave_agents();
  for (const auto& storage : resources_.storages.all()) {
    storage->wanted = storage->wanted || storage->in_memory() || !storage->error.ok();
    resources_.storages.move(*storage, Storage::Place::nowhere);
  }
}

// Agents act without waiting for the journal, so they may be ahead of it, and the last messages of a daemon
// may not have reached them. They go on only if they are exactly where it says. A new epoch is always right.
bool Recovery::can_go_on(const Membership::Standings& standings) const {
  if (!resources_.record.settled()) return false;
  const Jobs::ById& jobs = jobs_.unfinished();
  const auto placed =
      std::ranges::count_if(jobs, [](const auto& entry) { return entry.second->run->placed(); });
  std::map<std::int64_t, std::int64_t> batches;
  for (const internal::Standing* standing : standings) {
    if (standing->last_run() != resources_.links.last_run() || standing->jobs_size() != placed) return false;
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
  const std::int32_t agents = resources_.links.agents();
  resources_.admission.set_budgets(resources_.membership.budgets());
  auto strays = holders_of(standings);
  for (const auto& storage : resources_.storages.all()) {
    // Tiles that the journal has sent away may be those that a failed job has half written.
    const bool held = std::exchange(storage->wanted, false) && strays[storage->id] == standings.size();
    if (held) strays.erase(storage->id);
    resources_.storages.lay_out(*storage, layout_from(storage->layout, agents).value());
    resources_.storages.move(*storage, held ? Storage::Place::memory : Storage::Place::away);
  }
  for (const auto& [storage, holders] : strays) {
    if (holders > 0) resources_.storages.drop(storage);
  }
  // The agents agree on all but who is held.
  std::map<std::int64_t, internal::JobStanding> jobs;
  for (const internal::Standing* standing : standings) {
    for (const internal::JobStanding& job : standing->jobs()) jobs[job.job()].MergeFrom(job);
  }
  for (const auto& [id, job] : jobs) jobs_.unfinished().at(id)->run->go_on(job);
}

void Recovery::on_formed(bool rejoined) {
  if (rejoined) {
    resources_.settings.log("the agents have rejoined");
    return open();
  }
  resources_.admission.set_budgets(resources_.membership.budgets());
  const Settings::Start start = has_opened_ ? Settings::Start::restart : resources_.settings.start;
  if (start == Settings::Start::reopen) {
    since_.reset();
    resources_.record.set_recoveries(0);
  }
  StorageList targets;
  for (const auto& storage : resources_.storages.all()) {
    if (!storage->origin) continue;
    resources_.storages.lay_out(
        *storage, regridded(storage->origin->layout_of(storage->id), resources_.links.agents()));
    resources_.storages.move(*storage, Storage::Place::away);
    if (start == Settings::Start::reopen) storage->wanted = storage->origin->lost();
    // A job's snapshot has what is being written.
    if (storage->writing) storage->wanted = false;
    if (!storage->wanted) continue;
    if (storage->error.ok()) storage->lost_with = resources_.membership.name_of_lost();
    storage->error = absl::OkStatus();
    targets.push_back(storage);
  }
  using enum Rebuild::Purpose;
  rebuild_ = std::make_unique<Rebuild>(resources_, targets,
                                       start == Settings::Start::resume ? resume : recovery, waker_.wake());
  waker_();
}

void Recovery::look() {
  if (!rebuild_ || !resources_.membership.error().ok()) return;
  const absl::StatusOr<bool> over = rebuild_->advance();
  if (!over.value_or(true)) return;
  rebuild_ = nullptr;
  if (!over.ok()) return resources_.membership.fail(over.status());
  report_losses();
  if (since_) {
    resources_.record.set_recoveries(resources_.record.recoveries() + 1);
    resources_.settings.log(absl::StrCat("recovered in ", (resources_.strand.now() - *since_).count(),
                                         " s on ", resources_.links.agents(), " agents"));
  }
  open();
}

void Recovery::report_losses() {
  double bytes = 0;
  for (const auto& storage : resources_.storages.all()) {
    if (!std::exchange(storage->wanted, false) || storage->in_memory()) continue;
    if (as_error(storage->loss("")).reason() != v1::Error::DATA_LOST)
      bytes += static_cast<double>(storage->total());
    resources_.storages.move(*storage, Storage::Place::away);
  }
  resources_.warn("room", bytes == 0
                              ? ""
                              : absl::StrCat("the agents have too little memory for all arrays, so ",
                                             format_bytes(bytes), " were left on disk until they are used"));
  if (const std::string losses = resources_.catalogue.describe_losses(); !losses.empty())
    resources_.settings.log("warning: " + losses);
}

void Recovery::open() {
  has_opened_ = true;
  since_.reset();
  resources_.record.set_settled(true);
  resources_.row.touch();
  resources_.archive.sweep_soon();
  resources_.membership.open();
}

void Recovery::on_crash(const internal::Crash& crash, const std::string& host, std::int64_t epoch) {
  const std::string culprit = crash.task().empty() ? "a routine" : "the task " + crash.task();
  resources_.settings.log(
      absl::StrCat("the agent on ", host, " crashed with ", crash.message(),
                   crash.job() == 0 ? "" : absl::StrCat(" in ", culprit, " of job ", crash.job())));
  v1::Error error;
  error.set_reason(v1::Error::FAILED);
  error.set_task(crash.task());
  error.set_message(absl::StrCat(culprit, " crashed the agent on ", host, " with ", crash.message(),
                                 ", also when the job was tried again"));
  if (const auto job = jobs_.unfinished().find(crash.job()); job != jobs_.unfinished().end())
    return job->second->run->note_crash(epoch, as_status(error));
  for (const auto& [number, origin] : resources_.lineage.all()) {
    if (origin->record.has_job() && origin->record.job().job() == crash.job() && origin->crashes.add(epoch))
      resources_.lineage.lose(*origin, error.message());
  }
}

}  // namespace tileyard
