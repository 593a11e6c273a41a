#pragma once

#include "client/cli/directory/cluster_location.h"
#include "client/cli/syntax/command.h"

namespace tileyard {

// Whether a cluster has been in the directory, and none is running or due there now, on any host.
bool is_stopped(const ClusterLocation& location);

Command clusters_command();

}  // namespace tileyard
