#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/origins.h"
#include "daemon/jobs/jobs.h"

namespace tileyard {

// What the loss of a node would cost now. It looks at every array and every origin.
v1::Risk risk_of(const Origins& origins, const NamedArrays& arrays, const Jobs& jobs);

}  // namespace tileyard
