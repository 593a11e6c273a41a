#include "daemon/cluster/cluster.h"

#include "core/version.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/calls/random.h"
#include "daemon/recovery/restore_work.h"
#include "daemon/strand/clocks.h"

namespace tileyard {
namespace {

constexpr Seconds kIdleCheck{0.25};

Settings with_id(Settings settings, const JournalContents& contents) {
  for_each_row(contents, stored::Row::kCluster, [&](const stored::Row& row) {
    if (settings.id.empty()) settings.id = row.cluster().id();
  });
  if (settings.id.empty()) settings.id = random_hex(8);
  return settings;
}

}  // namespace

Cluster::Cluster(Strand& strand, Settings settings, std::function<void(const StopReason&)> on_stop,
                 const JournalContents& contents)
    : strand_(strand),
      settings_(with_id(std::move(settings), contents)),
      warnings_(settings_),
      journal_(strand_, settings_.disks.journal, contents),
      record_(journal_, settings_, contents),
      cluster_files_(strand_, settings_, journal_),
      origins_(journal_, cluster_files_),
      membership_(strand_, settings_, links_, journal_, record_),
      admission_(strand_, [this] { return arrays_.named_bytes(links_.agents()); }),
      storages_(links_, admission_, journal_),
      saver_(links_, cluster_files_, origins_, admission_, storages_),
      loader_(strand_, links_, cluster_files_, admission_, storages_),
      leases_(strand_, journal_, [this](const std::string& lease) { end_lease(lease); }),
      arrays_(leases_, journal_),
      dispatcher_(links_, membership_, journal_, record_),
      rebuild_actions_(strand_, links_, admission_, storages_, loader_, dispatcher_),
      rebuilder_(strand_, warnings_, origins_, membership_, storages_, rebuild_actions_),
      jobs_({.strand = strand_,
             .settings = settings_,
             .journal = journal_,
             .record = record_,
             .cluster_files = cluster_files_,
             .membership = membership_,
             .leases = leases_,
             .arrays = arrays_},
            parts_for_jobs()),
      checkpoints_({.strand = strand_,
                    .settings = settings_,
                    .warnings = warnings_,
                    .journal = journal_,
                    .record = record_,
                    .cluster_files = cluster_files_,
                    .origins = origins_,
                    .links = links_,
                    .membership = membership_,
                    .storages = storages_,
                    .saver = saver_,
                    .arrays = arrays_,
                    .jobs = jobs_}),
      safekeeping_({strand_, warnings_, journal_, cluster_files_, storages_, saver_, arrays_}),
      recovery_({.strand = strand_,
                 .settings = settings_,
                 .warnings = warnings_,
                 .record = record_,
                 .cluster_files = cluster_files_,
                 .origins = origins_,
                 .membership = membership_,
                 .admission = admission_,
                 .storages = storages_,
                 .loader = loader_,
                 .arrays = arrays_,
                 .rebuilder = rebuilder_,
                 .jobs = jobs_,
                 .checkpoints = checkpoints_,
                 .safekeeping = safekeeping_}),
      join_and_drain_(strand_, membership_, admission_, checkpoints_),
      on_stop_(std::move(on_stop)),
      follower_(strand, [this] { follow_membership(); }) {
  restore_work(contents, journal_, origins_, storages_, leases_, arrays_, jobs_);
  recovery_.begin(earlier_epoch(contents));
  identity_.set_id(settings_.id);
  identity_.set_version(kVersion);
  identity_.set_pid(getpid());
  identity_.set_expected_agents(settings_.agents);
  identity_.mutable_data_roots()->Assign(settings_.data_roots.begin(), settings_.data_roots.end());
  identity_.mutable_warnings()->Assign(settings_.warnings.begin(), settings_.warnings.end());
  *identity_.mutable_start_time() = wall_time();
  membership_.changed().wait(follower_.wake());
}

JobRun::Uses Cluster::parts_for_jobs() {
  const auto order_checkpoint = [this](const auto& order) { checkpoints_.request(order); };
  return {.settings = settings_,
          .warnings = warnings_,
          .journal = journal_,
          .membership = membership_,
          .job = {.strand = strand_,
                  .journal = journal_,
                  .cluster_files = cluster_files_,
                  .origins = origins_,
                  .links = links_,
                  .storages = storages_,
                  .arrays = arrays_,
                  .order_checkpoint = order_checkpoint},
          .attempt = {.settings = settings_,
                      .origins = origins_,
                      .links = links_,
                      .membership = membership_,
                      .admission = admission_,
                      .storages = storages_,
                      .loader = loader_,
                      .arrays = arrays_,
                      .dispatcher = dispatcher_,
                      .rebuilder = rebuilder_}};
}

void Cluster::end_lease(const std::string& lease) {
  arrays_.remove_leased(lease);
  jobs_.cancel_leased(lease);
}

v1::Cluster Cluster::describe() const {
  v1::Cluster cluster = identity_;
  membership_.describe(cluster);
  cluster.set_recoveries(record_.get().recoveries());
  if (const auto& checkpoint = checkpoints_.latest()) *cluster.mutable_checkpoint() = *checkpoint;
  for (const auto& [topic, warning] : warnings_.by_topic()) cluster.add_warnings(warning);
  if (const std::string lack = checkpoints_.lack_of_room(); !lack.empty()) cluster.add_warnings(lack);
  if (const std::string lost = arrays_.describe_losses(); !lost.empty()) cluster.add_warnings(lost);
  cluster.set_checkpoint_requested(record_.get().checkpoint_requested());
  if (const absl::Status journal = journal_.health(); !journal.ok()) cluster.add_warnings(journal.message());
  return cluster;
}

void Cluster::follow_membership() {
  membership_.changed().wait(follower_.wake());
  jobs_.wake_all();
  note_use();
  if (const auto timeout = settings_.idle_timeout) check_idle(*timeout);
}

void Cluster::check_idle(Seconds timeout) {
  if (membership_.state() == v1::Cluster::STOPPING) return;
  idle_alarm_ = strand_.after(kIdleCheck, [this, timeout] { check_idle(timeout); });
  if (std::exchange(idle_stop_failed_, false)) note_use();
  if (idle_stop_) return;
  const auto active = [](const auto& entry) { return !entry.second->run->paused(); };
  const bool working = transfers_ > 0 || !admission_.idle() || checkpoints_.busy() ||
                       std::ranges::any_of(jobs_.unfinished(), active);
  if (membership_.error().ok() && (working || !membership_.ready())) note_use();
  if (strand_.now() - last_use_ <= timeout) return;
  idle_stop_ = stop_safely(
      {absl::StrCat("it was idle for ", timeout.count(), " s")}, false, [this](const absl::Status& status) {
        idle_stop_failed_ = !status.ok();
        if (!status.ok())
          warnings_.set("idle",
                        absl::StrCat("the cluster is idle, and will try again to stop: ", status.message()));
      });
}

void Cluster::request_checkpoint() {
  if (journal_.enabled()) checkpoints_.request();
}

void Cluster::stop(const StopReason& reason, Work work) {
  if (membership_.state() == v1::Cluster::STOPPING) return;
  const bool empty = arrays_.entries().empty() && jobs_.all().empty();
  keeps_work_ = work == Work::keep && !empty;
  links_at_stop_ = cluster_files_.links();
  // A cluster that has failed has ended its jobs since its journal was sealed.
  if (!membership_.error().ok() && keeps_work_) links_at_stop_.clear();
  const bool jobs_stay = keeps_work_ && journal_.enabled() && !jobs_.unfinished().empty();
  membership_.stop(reason.text +
                   (jobs_stay ? "; its jobs are kept, and go on with 'tileyard up --resume'" : ""));
  on_stop_(reason);
}

std::unique_ptr<SafeStop> Cluster::stop_safely(StopReason reason, bool patient, SafeStop::Done done) {
  return std::make_unique<SafeStop>(
      SafeStop::Uses{.strand = strand_,
                     .journal = journal_,
                     .cluster_files = cluster_files_,
                     .membership = membership_,
                     .admission = admission_,
                     .storages = storages_,
                     .rebuilder = rebuilder_,
                     .jobs = jobs_,
                     .checkpoints = checkpoints_},
      patient, [this, reason = std::move(reason), done = std::move(done)](const absl::Status& status) {
        if (status.ok()) stop(reason);
        done(status);
      });
}

absl::StatusOr<Handle> Cluster::begin_transfer() {
  if (transfers_ >= kMaxTransfers) {
    return failure(v1::Error::LIMIT_EXCEEDED, kMaxTransfers,
                   " uploads and downloads are under way already: wait for some to finish");
  }
  ++transfers_;
  return Handle([this] {
    --transfers_;
    note_use();
  });
}

}  // namespace tileyard
