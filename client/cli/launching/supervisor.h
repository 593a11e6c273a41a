// `up --foreground`, which every `up` leads to: the process that stays with a cluster.
#pragma once

#include <functional>
#include <optional>

#include "client/cli/launching/cluster_stop.h"
#include "client/cli/launching/session.h"
#include "client/cli/terminal/failure.h"

namespace tileyard {

// Starts a cluster, tells `ready`, and stays until the cluster is stopped or lost, or this process is
// interrupted. In a Slurm allocation, a lost cluster first waits a while for a restart.
Exit supervise(const ClusterLocation& location, const LaunchOptions& options,
               const std::function<void(const v1::Cluster&)>& ready);

// The command line of a supervisor. With an empty directory, it takes the default of where it runs.
std::vector<std::string> supervisor_words(const std::string& directory, const LaunchOptions& options);

// Starts a supervisor that outlives this process, and returns once its cluster is ready. In an allocation it
// ends the cluster with that even where Slurm would not, as on the login node under salloc. Elsewhere it only
// restarts the daemon: a failed cluster stays to be asked, and the cluster outlives a killed supervisor.
v1::Cluster launch_supervised(const ClusterLocation& location, const LaunchOptions& options);

// Asks the supervisor of the session's cluster, from any host, for a new one. Returns once that is ready.
v1::Cluster restart_supervised(const Session& session, const LaunchOptions& options, Stop stop);

// After its cluster has stopped, gives a supervisor the time to leave the directory.
void await_supervisor(const std::string& directory);

// The cluster that answers in a directory now, if any.
std::optional<v1::Cluster> look_at(const std::string& directory);

}  // namespace tileyard
