// What a job would take on a cluster that is not there.
#pragma once

#include "agent/simulation/kernel_times.h"
#include "agent/simulation/links.h"
#include "core/plan/planned_array.h"

namespace tileyard {

// What an agent keeps for each of its tiles, outside the budget.
inline constexpr Index kTileStateBytes = sizeof(TileState) + sizeof(StoredTile);

struct Prediction {
  Conditions conditions;
  // Otherwise `seconds` is only a lower bound, and the traffic is the least possible.
  bool simulated = false;
  // Whether `seconds` covers all of the job's work, as far as shapes can tell.
  bool complete = true;
  double seconds = 0;
  double survey_seconds = 0;  // the first part of that
  double critical_path_seconds = 0;
  // These are the most that any agent has.
  double work_seconds = 0;  // in kernels, for each core
  double expansion_seconds = 0;
  Index memory = 0;
  double disk_seconds = 0;
  // Of all agents together.
  Index disk_read_bytes = 0;
  Index disk_written_bytes = 0;
  std::vector<Traffic> traffic;  // by agent
  std::vector<KernelTotals> kernels;
  // Sentences on what the figures leave out or assume.
  std::vector<std::string> caveats;
};

// One line, with the keys that docs/scaling.md lists.
std::string to_json(const Prediction& prediction);

}  // namespace tileyard
