// What an agent tells the daemon about itself.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "agent/fabric/routes.h"
#include "agent/host/registry.h"
#include "agent/options.h"
#include "agent/pool/topology.h"

namespace tileyard {

// Adds the built-in functions and those of the plugins.
absl::Status load_functions(const AgentOptions& options, Registry& registry);

internal::Register describe_agent(const AgentOptions& options, const Registry& registry,
                                  const Topology& topology);

// All but what the daemon decides.
FabricOptions fabric_options(const AgentOptions& options, const Topology& topology);

}  // namespace tileyard
