// Keeps numbers in range on the way to a result that fits. Columns are scaled by powers of two, which rounds
// nothing, and only where they need it.
#pragma once

#include <functional>

#include "kernels/routines/solvers/inputs/scaling.h"

namespace tileyard {

// A column whose 1-norm lies between `low` and `high` can be factored. `step` brings any other back.
struct SafeRange {
  double low, high, step;
};
SafeRange safe_range(ElementType type);

// What to divide the columns of such a type by, given their 1-norms. It waits, and is empty if all are safe.
Array range_sizes(Flow& flow, const Array& sums, ElementType type);

// The power of two by which a right-hand side is reduced after an overflow. It leaves room for any condition
// that passes.
Index overflow_shift(ElementType type);

// An even power of two that, divided out, keeps a matrix's products far from overflow and underflow; usually
// 0. Waits for the largest element, and fails unless it is finite.
int exponent_to_remove(Flow& flow, const Array& a);

// Waits to learn whether all elements are.
bool is_finite(Flow& flow, const MatrixView& a);

// A linear map that gives a full array, not replicated, and leaves its argument intact.
using LinearMap = std::function<Array(const Array&)>;

struct Mapped {
  Array x;
  bool finite;
};

// Waits for map(b). Columns that overflow are mapped again at a smaller scale, and scaled back.
Mapped map_within_range(Flow& flow, const Array& b, const LinearMap& map);

// Waits for ‖op(A)‖₁ of a square matrix with square tiles, in a type that holds it.
long double wide_one_norm(Flow& flow, const MatrixView& a, Trans trans = Trans::n);

// A new vector of 2^exponent, beside the rows of `a`.
Array uniform_sizes(Flow& flow, const Array& a, int exponent);

}  // namespace tileyard
