// The LAPACK routines behind the solvers' kernels, for the four floating-point types, on the calling thread.
// Name the type, and pass tiles or blocks that are not empty. Shapes are not checked.
#pragma once

#include "kernels/tile/block.h"

namespace tileyard::lapack {

// P A = L U. Row r was swapped with row pivots[r] - 1. A zero pivot stays on the diagonal.
template <class T>
void getrf(Block<T> a, int* pivots);

// The Euclidean norm, without overflow.
template <class T>
Real<T> nrm2(const T* x, Index count);

}  // namespace tileyard::lapack
