#pragma once

#include <string>

namespace tileyard {

class Cluster;

// The metrics that docs/observing.md lists, in Prometheus's text format. Call within a turn.
std::string prometheus_text(Cluster& cluster);

}  // namespace tileyard
