// Starts a cluster's daemon again when it is killed, and passes Slurm's warning signal on to it.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "client/cli/directory/cluster_location.h"

namespace tileyard {

// The main thread owns it. Its own thread has the sole use of `processes` for as long as it lives.
class DaemonKeeper {
 public:
  struct Plan {
    ClusterLocation location;
    std::string address;
    // For the daemon of a cluster that has a journal; otherwise without words.
    ProcessSpec restart;
    // The launcher knows of all agents, so none is left once the recorded processes have ended.
    bool knows_agents = true;
  };

  // `processes` are the daemon, and then the agents or what runs them.
  DaemonKeeper(Plan plan, std::vector<Process>& processes);
  ~DaemonKeeper();

  // False as soon as the daemon has ended for good. Throws a Failure if the command is interrupted.
  bool outlasts(std::chrono::milliseconds time);
  // Why it has ended, unless it was told to.
  std::string loss();

 private:
  void run(const std::stop_token& stop);
  // Why the daemon, which has failed, stays dead; or empty once it runs again.
  std::string revive();
  void end_with(const std::string& loss);

  const Plan plan_;
  std::vector<Process>& processes_;
  // The latest few.
  std::deque<std::chrono::steady_clock::time_point> restarts_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool ended_ = false;
  std::string loss_;
  std::jthread thread_;
};

inline constexpr const char* kDaemonErrorsFile = "daemon.stderr";

}  // namespace tileyard
