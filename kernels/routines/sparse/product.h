#pragma once

#include "kernels/routines/sparse/matrix.h"

namespace tileyard::sparse {

// A B, in the tiles of `b`, which has as many rows as `a` has columns.
Array multiply(Flow& flow, const Matrix& a, const Array& b);

}  // namespace tileyard::sparse
