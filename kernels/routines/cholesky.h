#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/dense/handles.h"

namespace tileyard {

// A = L Lᴴ in the lower triangle of a floating-point array with square tiles, of any structure but upper.
// It neither reads nor writes above the diagonal, and does not relabel the array. `potrf` factors the
// diagonal tiles.
void cholesky_in_place(Flow& flow, const Array& a, const Kernel& potrf = tile::potrf);

// The routine: checks, promotes and retiles. The factor keeps the name of `a`. It is `lower`, or full with
// zeros above the diagonal if it has overwritten a full array.
Array cholesky(Flow& flow, const Array& a, bool overwrite, bool check);

}  // namespace tileyard
