// The window and the copy budget that a job gets. Clusters and their simulation share these rules.
#pragma once

#include <tileyard/types.h>

#include <algorithm>

namespace tileyard {

// Enough for look-ahead, and small enough for its records to stay in cache.
constexpr Index window_for(Index workers) { return std::max<Index>(2048, 128 * workers); }

// A checkpoint waits for all that is in the window, so where one may be taken, large tiles narrow it.
inline constexpr Index kLargeTileBytes = Index{1} << 20;
constexpr Index window_of_long_tasks(Index workers) { return 192 * workers; }

// How many places a program that has found the window full waits for.
constexpr Index refill_of(Index window) { return std::clamp<Index>(window / 8, 1, 64); }

// Room for copies beyond one task's lets an agent fetch ahead, and keep what it will need again.
// A factorisation goes through its whole panel for each column, so less than a panel means fetching it again.
// `array_bytes` are the job's inputs and own arrays on that agent.
constexpr Index copy_slack_for(Index array_bytes) { return std::max(Index{96} << 20, array_bytes / 4); }

}  // namespace tileyard
