#pragma once

#include "core/plan/tuning.h"

namespace tileyard {

struct PlannerLimits {
  Index window = 1;       // tasks and grants that may be unfinished at once
  Index array_bytes = 0;  // for the arrays that the job creates
  Index copy_bytes = 0;
  Index workers = 1;
  // A job pages if the first is not 0, as it then is on every agent. They bound the agent's own tiles that
  // are pinned for the tasks in its window, and for transfers to and from other agents.
  Index pin_bytes = 0;
  Index served_bytes = 0;
  Index most_bytes = 0;  // if not 0, what packed tiles may make all of the job's arrays grow to
  // The smallest tiles that are relayed, and that make a job lend. They are the same on every agent.
  Index relayed_bytes = kTuning.least_relayed_bytes;
  Index lent_bytes = kTuning.least_lent_bytes;
};

}  // namespace tileyard
