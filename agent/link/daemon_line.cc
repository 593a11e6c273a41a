#include "agent/link/daemon_line.h"

#include <filesystem>
#include <thread>

namespace tileyard {
namespace {

constexpr std::chrono::seconds kOnlyWait{20};
constexpr std::chrono::seconds kWait{2};
constexpr std::chrono::milliseconds kGap{50};

}  // namespace

absl::Status DaemonLine::open(double patience, const Describe& describe) {
  if (patience == 0) return try_to_open(kOnlyWait, describe);
  absl::Status status = absl::UnavailableError("the daemon has gone, and none has taken this agent back");
  while (alone_.count() < patience) {
    const auto began = std::chrono::steady_clock::now();
    if (alone_.count() > 0) std::this_thread::sleep_for(kGap);
    status = try_to_open(kWait, describe);
    alone_ += std::min<std::chrono::duration<double>>(std::chrono::steady_clock::now() - began, 2 * kWait);
    std::error_code error;
    if (status.ok() || std::filesystem::exists(std::filesystem::path(cluster_) / kStoppedFile, error)) break;
  }
  return status;
}

absl::Status DaemonLine::try_to_open(std::chrono::seconds wait, const Describe& describe) {
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(cluster_, address_);
  if (!access.ok()) return access.status();
  internal::AgentMessage message;
  *message.mutable_registration() = describe(access->address);
  absl::StatusOr<std::unique_ptr<DaemonLink>> link = DaemonLink::open(*access, wait);
  if (!link.ok()) return link.status();
  const std::scoped_lock lock(mutex_);
  muted_ = message.registration().has_standing();
  link_ = *std::move(link);
  link_->send(std::move(message));
  return absl::OkStatus();
}

void DaemonLine::close() {
  std::unique_ptr<DaemonLink> old;  // ends outside the lock
  const std::scoped_lock lock(mutex_);
  old.swap(link_);
}

void DaemonLine::welcomed() {
  alone_ = {};
  const std::scoped_lock lock(mutex_);
  if (std::exchange(muted_, false) && fault_) link_->send(*fault_);
}

void DaemonLine::send(internal::AgentMessage message) {
  const std::scoped_lock lock(mutex_);
  if (message.has_fault() && !fault_) fault_ = message;
  if (link_ && !muted_) link_->send(std::move(message));
}

}  // namespace tileyard
