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

Cluster::Cluster(Strand& strand, Settings settings, std::function<void(const std::string&)> on_stop,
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
  const bool working = transfers_ > 0 || !resources_.admission.idle() || checkpoints_.busy();
  if (resources_.membership.error().ok() &&
      (working || !jobs_.unfinished().empty() || !resources_.membership.ready()))
    note_use();
  if (resources_.strand.now() - last_use_ > timeout) {
    return stop(absl::StrCat("it was idle for ", timeout.count(), " s"));
  }
  idle_alarm_ = resources_.strand.after(kIdleCheck, [this, timeout] { check_idle(timeout); });
}

void Cluster::request_checkpoint() {
  if (resources_.ledger.journalled()) checkpoints_.request();
}

void Cluster::stop(const std::string& reason, Work work) {
  if (resources_.membership.state() == v1::Cluster::STOPPING) return;
  keeps_work_ = work == Work::keep || resources_.record.checkpoint_requested() ||
                resources_.membership.state() == v1::Cluster::FAILED ||
                (resources_.settings.start != Settings::Start::fresh && !recovery_.has_opened());
  resources_.membership.stop(reason);
  on_stop_(reason);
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
