// How well X solves op(A) X = B.
#pragma once

#include <functional>

#include "kernels/routines/warnings.h"

namespace tileyard {

// A new array like `x`, with B - op(A) X.
Array residual_of(Flow& flow, const Array& a, Trans trans, const Array& x, const Array& b);

// Reports `residual`, the largest ‖r‖₁ / (‖op(A)‖₁ ‖x‖₁ n ε) of the columns, and a `warning` if that is
// large. `a` and `x` have square tiles of one size.
void report_residual(Flow& flow, Warnings& warnings, const Array& a, Trans trans, const Array& x,
                     const Array& b);
// The same for a matrix of any kind, from its residual `r`. `one_norm` gives that of op(A).
void report_residual(Flow& flow, Warnings& warnings, std::string_view name,
                     const std::function<double()>& one_norm, const Array& x, const Array& r);

}  // namespace tileyard
