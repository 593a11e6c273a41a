// Where a new cluster's agents come from.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/launch_options.h"
#include "client/cli/process.h"

namespace tileyard {

// The launcher owns one, on the main thread.
class AgentStarter {
 public:
  // What a starter needs to know of a daemon that is listening.
  struct Site {
    std::string directory;
    std::string address;
    // The agents must not outlive this process.
    bool tied = false;
  };

  virtual ~AgentStarter() = default;

  // How many agents the daemon is to wait for.
  virtual std::int64_t count() const = 0;
  // Adds to `processes` each one that it starts on this machine: agents, or programs that run them. If one
  // ends before the cluster is ready, the launch fails with its last words. The launcher ends them with the
  // cluster.
  virtual void start(const Site& site, std::vector<Process>& processes) = 0;
};

// Agents on this machine. Warns if they outnumber its cores.
std::unique_ptr<AgentStarter> local_agents(const LaunchOptions& options);

}  // namespace tileyard
