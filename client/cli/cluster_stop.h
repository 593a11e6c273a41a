// Stopping a cluster that another process started, in whatever state it is.
#pragma once

#include "client/cli/cluster_location.h"

namespace tileyard {

// Returns once its processes on this machine and its address are gone. With `checkpoint` it stops only once
// that is written, and otherwise throws a Failure. The journal stays then, and if the daemon did not answer.
void stop_cluster(const ClusterLocation& location, bool checkpoint);

}  // namespace tileyard
