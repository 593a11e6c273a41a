// Where a new cluster's agents come from.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/directory/launch_options.h"
#include "client/cli/processes/process.h"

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

  // Where the agents run: on this machine, on the nodes of a Slurm allocation, or wherever the user starts
  // them.
  enum class Reach : std::uint8_t { machine, allocation, none };

  virtual ~AgentStarter() = default;

  // How many agents the daemon is to wait for.
  virtual std::int64_t count() const = 0;
  // Adds to `processes` each one that it starts on this machine: agents, or programs that run them. If one
  // ends before the cluster is ready, the launch fails with its last words. The launcher ends them with the
  // cluster.
  virtual void start(const Site& site, std::vector<Process>& processes) = 0;
  virtual Reach reach() const { return Reach::machine; }
  // Why an agent has ended whose process is not one of those, or empty. Agents that only repeat the daemon's
  // verdict do not count.
  virtual std::string complaint(std::string_view /*verdict*/) const { return ""; }
};

// Agents on this machine. Warns if they outnumber its cores.
std::unique_ptr<AgentStarter> local_agents(const LaunchOptions& options);

// Further agents for a running cluster, which has `present` on this machine. `group` names their logs.
std::unique_ptr<AgentStarter> joining_agents(const LaunchOptions& options, std::int64_t present,
                                             const std::string& group);

// Agents on the nodes of this process's allocation. Throws a Failure outside one.
std::unique_ptr<AgentStarter> slurm_agents(const LaunchOptions& options);

// What a cluster is for: `up`, `run`, or a computing command that found none.
enum class Use : std::uint8_t { service, program, one_command };
bool uses_slurm(const LaunchOptions& options, Use use);
// The one that --launcher names, or else the default for that use.
std::unique_ptr<AgentStarter> choose_agents(const LaunchOptions& options, Use use);

}  // namespace tileyard
