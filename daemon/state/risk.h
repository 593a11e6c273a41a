#pragma once

#include "daemon/state/jobs.h"

namespace tileyard {

// What the loss of a node would cost now. It looks at every array and every origin.
v1::Risk risk_of(const Resources& resources, const Jobs& jobs);

}  // namespace tileyard
