// A cluster and its checkpoints, as text and as JSON.
#pragma once

#include <tileyard/v1/cluster.pb.h>

#include "client/cli/terminal/console.h"
#include "client/cpp/client.h"

namespace tileyard {

Report describe_cluster(const v1::Cluster& cluster, const std::string& directory);
void add_paused_jobs(const Client& client, Report& report);
Report describe_checkpoint(const v1::Checkpoint& checkpoint);

}  // namespace tileyard
