// Sorts a vector over all agents.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The elements of `x` in order, or with `indices` their stable order. It holds integers or floats. The result
// has the same tile size, and is distributed in blocks.
Array sample_sort(Flow& flow, const Array& x, bool indices);

}  // namespace tileyard
