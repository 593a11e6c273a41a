// What an agent tells the daemon about itself.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "agent/host/registry.h"
#include "agent/options.h"
#include "agent/pool/topology.h"

namespace tileyard {

// Adds the built-in functions and those of the plugins.
absl::Status load_functions(const AgentOptions& options, Registry& registry);

// `daemon_address` is empty without a cluster.
internal::Register describe_agent(const AgentOptions& options, const Registry& registry,
                                  const Topology& topology, const std::string& daemon_address);

}  // namespace tileyard
