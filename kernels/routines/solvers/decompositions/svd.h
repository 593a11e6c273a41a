// The singular value decomposition of any dense matrix.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// A = left diag(values) rightᴴ, in any layouts.
struct Triplets {
  Array values;  // float64, descending
  Array left, right;
};

enum class Vectors { none, economic, full };

// The `count` largest, or all if it is negative, as `full` needs. Waits, and fails unless A is finite.
Triplets singular_triplets(Flow& flow, const Array& a, Vectors vectors, Index count = -1);

}  // namespace tileyard
