#include "daemon/state/cluster.h"

#include "core/version.h"
#include "daemon/state/random.h"

namespace tileyard {
namespace {

constexpr Seconds kIdleCheck{0.25};

}  // namespace

Cluster::Cluster(Strand& strand, Settings settings, std::function<void(const std::string&)> on_stop)
    : resources_(strand, std::move(settings),
                 [this](const std::string& lease) { jobs_.cancel_leased(lease); }),
      jobs_(resources_),
      on_stop_(std::move(on_stop)),
      follower_(strand, [this] { follow_membership(); }) {
  const Settings& chosen = resources_.settings;
  identity_.set_id(random_hex(8));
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
  return cluster;
}

void Cluster::follow_membership() {
  Membership& membership = resources_.membership;
  membership.changed().wait(follower_.wake());
  if (membership.state() == v1::Cluster::READY) {
    resources_.admission.set_budgets(membership.budgets());
  } else {
    jobs_.wake_all();
  }
  note_use();
  if (const auto timeout = resources_.settings.idle_timeout) check_idle(*timeout);
}

void Cluster::check_idle(Seconds timeout) {
  if (jobs_.unfinished() > 0 || transfers_ > 0 || !resources_.admission.idle()) note_use();
  if (resources_.strand.now() - last_use_ > timeout) {
    return stop(absl::StrCat("it was idle for ", timeout.count(), " s"));
  }
  idle_alarm_ = resources_.strand.after(kIdleCheck, [this, timeout] { check_idle(timeout); });
}

void Cluster::stop(const std::string& reason) {
  if (resources_.membership.state() == v1::Cluster::STOPPING) return;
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
