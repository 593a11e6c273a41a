// What a job would take on a cluster that is not there.
#pragma once

#include "agent/simulation/kernel_times.h"
#include "agent/simulation/links.h"

namespace tileyard {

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
  std::vector<Traffic> traffic;  // by agent
  std::vector<KernelTotals> kernels;
  // Sentences on what the figures leave out or assume.
  std::vector<std::string> caveats;
};

// One line, with the keys that docs/scaling.md lists.
std::string to_json(const Prediction& prediction);

}  // namespace tileyard
