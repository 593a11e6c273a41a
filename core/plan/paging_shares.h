// How a job that does not fit in memory shares out what it has. The daemon and the simulator both ask here.
#pragma once

#include "core/plan/tuning.h"

namespace tileyard {

// What a survey has found.
struct PagingNeeds {
  Index task_bytes = 0;    // of all the tiles of one task
  Index copied_bytes = 0;  // of those that are other agents'
  Index tile_bytes = 0;
  Index team_bytes = 0;
  Index team_array_bytes = 0;
};

// For one agent.
struct PagingShares {
  constexpr PagingShares(const PagingNeeds& needs, std::int32_t agents, Index memory) {
    const bool alone = agents == 1;
    copies = alone ? 0 : needs.copied_bytes;
    served = alone ? 0 : needs.tile_bytes;
    // The arrays of a team step take the place of all pins.
    least = std::max(std::max<Index>(needs.task_bytes, 1) + served, needs.team_array_bytes) + copies +
            needs.team_bytes;
    claimed = std::max(least, memory - memory / kTuning.memory_left_by_paging_divisor);
    const Index spare = alone ? 0 : claimed - least;
    copies += spare / kTuning.paged_copies_divisor;
    served += spare / kTuning.served_divisor;
    pins = claimed - copies - served - needs.team_bytes;
    cache = std::max(memory - copies - needs.team_bytes, pins);
  }

  Index least = 0;    // with which it can run at all
  Index claimed = 0;  // other work may have the rest, and until then the job uses that too
  Index pins = 0, copies = 0, served = 0;
  Index cache = 0;  // for the agent's own tiles, pinned or not
};

}  // namespace tileyard
