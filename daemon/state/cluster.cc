#include "daemon/state/cluster.h"

#include "core/version.h"
#include "daemon/state/random.h"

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
    : resources_(strand, with_id(std::move(settings), contents), contents,
                 [this](const std::string& lease) { jobs_.cancel_leased(lease); }),
      jobs_(resources_),
      checkpoints_(resources_, jobs_, contents),
      recovery_(resources_, jobs_, checkpoints_, contents),
      reshaping_(resources_, checkpoints_),
      on_stop_(std::move(on_stop)),
      follower_(strand, [this] { follow_membership(); }) {
  const Settings& chosen = resources_.settings;
  identity_.set_id(chosen.id);
  identity_.set_version(kVersion);
  identity_.set_pid(getpid());
  identity_.set_expected_agents(chosen.agents);
  identity_.mutable_data_roots()->Assign(chosen.data_roots.begin(), chosen.data_roots.end());
  *identity_.mutable_start_time() = wall_time();
  resources_.membership.changed().wait(follower_.wake());
}

v1::Cluster Cluster::describe() const {
  v1::Cluster cluster = identity_;
  resources_.membership.describe(cluster);
  cluster.set_recoveries(resources_.record.recoveries());
  if (const auto& checkpoint = checkpoints_.latest()) *cluster.mutable_checkpoint() = *checkpoint;
  for (const auto& [topic, warning] : resources_.warnings) cluster.add_warnings(warning);
  if (const std::string lost = resources_.catalogue.describe_losses(); !lost.empty())
    cluster.add_warnings(lost);
  cluster.set_checkpoint_requested(resources_.record.checkpoint_requested());
  if (const absl::Status journal = resources_.ledger.health(); !journal.ok())
    cluster.add_warnings(journal.message());
  return cluster;
}

void Cluster::follow_membership() {
  Membership& membership = resources_.membership;
  membership.changed().wait(follower_.wake());
  jobs_.wake_all();
  note_use();
  if (const auto timeout = resources_.settings.idle_timeout) check_idle(*timeout);
}

void Cluster::check_idle(Seconds timeout) {
  if (resources_.membership.state() == v1::Cluster::STOPPING) return;
  idle_alarm_ = resources_.strand.after(kIdleCheck, [this, timeout] { check_idle(timeout); });
  if (std::exchange(idle_stop_failed_, false)) note_use();
  if (idle_stop_) return;
  const auto active = [](const auto& entry) { return !entry.second->run->paused(); };
  const bool working = transfers_ > 0 || !resources_.admission.idle() || checkpoints_.busy() ||
                       std::ranges::any_of(jobs_.unfinished(), active);
  if (resources_.membership.error().ok() && (working || !resources_.membership.ready())) note_use();
  if (resources_.strand.now() - last_use_ <= timeout) return;
  idle_stop_ = stop_safely(
      {absl::StrCat("it was idle for ", timeout.count(), " s")}, false, [this](const absl::Status& status) {
        idle_stop_failed_ = !status.ok();
        if (!status.ok())
          resources_.warn(
              "idle", absl::StrCat("the cluster is idle, and will try again to stop: ", status.message()));
      });
}

void Cluster::request_checkpoint() {
  if (resources_.ledger.journalled()) checkpoints_.request();
}

void Cluster::stop(const StopReason& reason, Work work) {
  if (resources_.membership.state() == v1::Cluster::STOPPING) return;
  const bool empty = resources_.catalogue.entries().empty() && jobs_.all().empty();
  keeps_work_ = work == Work::keep && !empty;
  links_at_stop_ = resources_.archive.links();
  // A cluster that has failed has ended its jobs since its journal was sealed.
  if (!resources_.membership.error().ok() && keeps_work_) links_at_stop_.clear();
  const bool jobs_stay = keeps_work_ && resources_.ledger.journalled() && !jobs_.unfinished().empty();
  resources_.membership.stop(reason.text +
                             (jobs_stay ? "; its jobs are kept, and go on with 'tileyard up --resume'" : ""));
  on_stop_(reason);
}

std::unique_ptr<SafeStop> Cluster::stop_safely(StopReason reason, bool patient, SafeStop::Done done) {
  return std::make_unique<SafeStop>(
      resources_, jobs_, checkpoints_, patient,
      [this, reason = std::move(reason), done = std::move(done)](const absl::Status& status) {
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
