// How much memory this process may have.
#pragma once

#include <cstdint>
#include <optional>

namespace tileyard {

// The least of the machine's memory, the limits of the process's cgroup and those above it, and Slurm's
// allocation.
std::int64_t host_memory_limit();

// The limit on locked memory, if it keeps this process from locking that many bytes.
std::optional<std::int64_t> lock_limit_below(std::int64_t bytes);

}  // namespace tileyard
