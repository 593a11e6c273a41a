// How much memory this process may have.
#pragma once

#include <cstdint>

namespace tileyard {

// The least of the machine's memory, the limits of the process's cgroup and those above it, and Slurm's
// allocation.
std::int64_t host_memory_limit();

}  // namespace tileyard
