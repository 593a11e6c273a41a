// Products with a narrow block of reflectors. gemm would spend a third of its time on packing the large
// operand, which it then uses too few times.
#pragma once

#include "kernels/tile/shapes/block.h"

namespace tileyard::blas {

// C = alpha op(A) B + beta C, where `trans` is n or c, and beta is 0 or 1. Otherwise as in blas.h.
template <class T>
void thin_gemm(Trans trans, T alpha, Block<const T> a, Block<const T> b, T beta, Block<T> c);

}  // namespace tileyard::blas
