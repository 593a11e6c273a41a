// An agent's life: it joins a cluster, follows the daemon's log, and outlasts a daemon that comes back.
#pragma once

#include "agent/host/registry.h"
#include "agent/options.h"
#include "agent/restart.h"

namespace tileyard {

// Exits without waiting for running kernels, since all that the agent holds goes with the process.
[[noreturn]] void run_agent(const AgentOptions& options, const Registry& registry, Inheritance inheritance);

}  // namespace tileyard
