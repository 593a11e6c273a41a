#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// C = alpha op(A) op(B) + beta C, on the stored tiles of a floating-point C, which is neither A nor B.
// A vector counts as a column. A and B may have any structure, and are copied if their types or tiles do not
// fit those of C. With beta = 0, C is not read.
void multiply_add(Flow& flow, Complex alpha, const Array& a, Trans trans_a, const Array& b, Trans trans_b,
                  Complex beta, const Array& c);

// The routine: a new full op(A) op(B), with the tile height of op(A) and the tile width of op(B).
Array matmul(Flow& flow, const Array& a, const Array& b, Trans trans_a = Trans::n, Trans trans_b = Trans::n);

}  // namespace tileyard
