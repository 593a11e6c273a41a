// How the daemon and the agents number the storage of arrays, without asking each other.
#pragma once

#include <cstdint>

namespace tileyard {

// The daemon numbers uploads and jobs from one counter. An upload's storage is its base, and the new arrays
// that a job puts out count on from its base + 1.
constexpr std::uint64_t storage_base(std::int64_t number) { return static_cast<std::uint64_t>(number) << 20; }

}  // namespace tileyard
