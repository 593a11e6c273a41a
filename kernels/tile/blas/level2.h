// Level-2 BLAS on blocks that lie in the cache, where OpenBLAS's spends most of its time between columns.
// Otherwise as in blas.h. Vectors are contiguous.
#pragma once

#include "kernels/tile/shapes/block.h"

namespace tileyard::blas {

// y += op(A) x, where `trans` is n or c.
template <class T>
void gemv(Trans trans, Block<const T> a, const T* x, T* y);

// y += A x, for a Hermitian A of which it reads the lower triangle.
template <class T>
void hemv(Block<const T> a, const T* x, T* y);

// column rowᴴ.
template <class T>
struct Outer {
  const T* column;
  const T* row;

  Outer from(Index i, Index j) const { return {column + i, row + j}; }
};

// A -= first + second, in all of A or in its lower triangle.
template <class T>
void subtract_outers(Outer<T> first, Outer<T> second, Block<T> a, bool lower = false);

}  // namespace tileyard::blas
