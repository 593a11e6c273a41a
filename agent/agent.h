// An agent's life: it joins a cluster, follows the daemon's log, and exits when the daemon goes.
#pragma once

#include "agent/host/registry.h"
#include "agent/options.h"

namespace tileyard {

// Exits without waiting for running kernels, since all that the agent holds goes with the process.
[[noreturn]] void run_agent(const AgentOptions& options, const Registry& registry);

}  // namespace tileyard
