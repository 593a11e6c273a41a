#pragma once

#include "client/cli/directory/cluster_location.h"
#include "client/cpp/client.h"

namespace tileyard {

// What becomes of a cluster's work when it stops.
enum class Stop : std::uint8_t { keep, checkpoint, discard };

v1::StopClusterRequest stop_request(const std::string& reason, Stop stop);

// Throws a Failure if the cluster refuses, as when it cannot keep its work, and then runs on. Otherwise
// returns whether it could be reached.
absl::Status ask_to_stop(const Client& client, const v1::StopClusterRequest& request);

// Asks the daemon to stop, and ends those of the cluster's processes on this machine that remain. It also
// tidies up after a cluster that has died. Throws a Failure if there is neither, or if the cluster runs on.
void stop_cluster(const ClusterLocation& location, const std::string& reason, Stop stop);

}  // namespace tileyard
