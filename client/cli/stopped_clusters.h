#pragma once

#include "client/cli/cluster_location.h"
#include "client/cli/command.h"

namespace tileyard {

// Whether a cluster has been in the directory, and none is running or due there now, on any host.
bool is_stopped(const ClusterLocation& location);

Command clusters_command();

}  // namespace tileyard
