// The agent's line to whichever daemon serves its cluster: one link after another, if daemons come and go.
#pragma once

#include <mutex>
#include <optional>

#include "agent/link/daemon_link.h"

namespace tileyard {

// For one thread, except `send`. Time without a daemon is counted in attempts to reach one, so a pause of
// this process does not count.
class DaemonLine {
 public:
  using Describe = std::function<internal::Register(const std::string& daemon_address)>;

  // `address` may be empty, for the one that the cluster directory names.
  DaemonLine(std::string cluster, std::string address)
      : cluster_(std::move(cluster)), address_(std::move(address)) {}

  // Connects and registers. Tries for `patience` seconds in all until `welcomed`, and with 0 only once.
  absl::Status open(double patience, const Describe& describe);
  // Waits for the data request under way.
  void close();
  // The daemon has configured the agent, or taken it back.
  void welcomed();
  // Null unless it is open.
  DaemonLink* link() { return link_.get(); }

  // From any thread. What is sent while no daemon listens is dropped, except for the first Fault.
  void send(internal::AgentMessage message);

 private:
  absl::Status try_to_open(std::chrono::seconds wait, const Describe& describe);

  const std::string cluster_;
  const std::string address_;
  std::chrono::duration<double> alone_{0};

  std::mutex mutex_;
  std::unique_ptr<DaemonLink> link_;
  bool muted_ = false;
  std::optional<internal::AgentMessage> fault_;
};

}  // namespace tileyard
