// What an agent would find on this host, for `tileyard doctor` and `tileyard --version`.
#pragma once

#include <string>

#include "agent/fabric/routes.h"
#include "agent/pool/topology.h"

namespace tileyard {

// One line a check, with tabs between its name, its status (ok, warning or failed), the finding and the
// remedy. Takes about half a second, and sends nothing over the network.
std::string examine_host(const FabricOptions& options, const Topology& topology);

// A line "NAME VERSION" for each library that only the agent links.
std::string library_versions();

}  // namespace tileyard
