#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// B = op(A)⁻¹ B, or on the right B = B op(A)⁻¹, with the `uplo` triangle of a square A. B is full and
// floating-point. A is copied if its type or tiles do not fit those of B. Nothing is checked beforehand.
void solve_triangular_in_place(Flow& flow, const Array& a, const Array& b, Uplo uplo, Trans trans = Trans::n,
                               Diag diag = Diag::nonunit, Side side = Side::left);

// A new full copy of `b`, promoted, with tiles that fit those of square_tiled(a): what a solve overwrites.
Array copy_right_hand_side(Flow& flow, const Array& a, const Array& b);

}  // namespace tileyard
