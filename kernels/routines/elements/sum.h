#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// A new vector with the sum of each column (axis 0) or each row (axis 1) of any array, in float64, complex128
// or int64. With `absolute`, it holds the sums of the magnitudes, in float64.
Array sum_along(Flow& flow, const Array& a, int axis, bool absolute);

}  // namespace tileyard
