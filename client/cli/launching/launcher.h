// Starting a cluster, and stopping the one that was started.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/directory/cluster_location.h"
#include "client/cli/launching/agent_starter.h"
#include "client/cpp/client.h"

namespace tileyard {

class DaemonKeeper;

// A daemon and its agents, started by this process. A killed daemon is started again if it has a journal.
// Destroying it stops them, and leaves the journal. The main thread owns it.
class LaunchedCluster {
 public:
  enum class Lifetime : std::uint8_t {
    // It stays if this process is killed.
    lasting,
    // It ends with this process, even if that is killed.
    tied,
    // Tied, in a directory of its own that goes with it, and with no journal.
    temporary
  };

  // Returns once every agent that it starts is ready; otherwise it leaves nothing running, and throws a
  // Failure with the cause. A temporary cluster ignores `location`.
  static std::unique_ptr<LaunchedCluster> launch(const ClusterLocation& location, Lifetime lifetime,
                                                 const LaunchOptions& options, AgentStarter& agents);
  // Readies a directory for a launch by another process. Throws a Failure if it has a cluster.
  static void make_room(const ClusterLocation& location);
  LaunchedCluster(const LaunchedCluster&) = delete;
  LaunchedCluster& operator=(const LaunchedCluster&) = delete;
  ~LaunchedCluster();

  const std::string& directory() const { return location_.directory; }
  // As it was when it became ready.
  const v1::Cluster& description() const { return description_; }
  bool is_temporary() const { return lifetime_ == Lifetime::temporary; }

  // Not for a temporary cluster. See DaemonKeeper.
  bool outlasts(std::chrono::milliseconds time);
  std::string loss();

 private:
  LaunchedCluster(ClusterLocation location, Lifetime lifetime, Descriptor claim);

  ProcessSpec daemon_spec(const LaunchOptions& options, const AgentStarter& agents);
  void start_daemon(ProcessSpec spec, LaunchOptions::Start start);
  ClusterAccess await_address();
  void await_agents(const Client& client, const AgentStarter& agents);
  void check_processes(bool agents_too);
  [[noreturn]] void explain(const v1::Error& verdict, const AgentStarter& agents);

  const ClusterLocation location_;
  const Lifetime lifetime_;
  // The lock on the directory.
  const Descriptor claim_;
  // The daemon, then the agents.
  std::vector<Process> processes_;
  // The daemon stops when this closes.
  Descriptor lifeline_;
  Descriptor daemon_input_;
  v1::Cluster description_;
  std::unique_ptr<DaemonKeeper> keeper_;
};

// How long processes that were told to stop may take before they are killed.
inline constexpr std::chrono::seconds kStopGrace{3};

}  // namespace tileyard
