// Products and solves with compressed tiles. Their dense operands are sides: they have the order and the tile
// rows of some points.
#pragma once

#include "kernels/routines/covariance/matrix.h"

namespace tileyard::compressed {

// With unspecified contents.
Array new_side(Flow& flow, const Points& points, Index cols, ElementType type);
// From the rows of `b` in the user's order; and back, into a new array of this request.
Array side_from(Flow& flow, const Points& points, const Array& b, ElementType type);
Array from_side(Flow& flow, const Points& points, const Array& x, const ArraySpec& spec);

// A new op(A) X.
Array multiply(Flow& flow, const Matrix& a, Trans trans, const Array& x);
// X = (L Lᵀ)⁻¹ X.
void solve_in_place(Flow& flow, const Matrix& l, const Array& x);

}  // namespace tileyard::compressed
