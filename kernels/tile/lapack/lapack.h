// The LAPACK routines behind the solvers' kernels, for the four floating-point types, on the calling thread.
// Name the type, and pass tiles or blocks that are not empty. Shapes are not checked.
#pragma once

#include <span>

#include "kernels/tile/shapes/block.h"

namespace tileyard::lapack {

// P A = L U. Row r was swapped with row pivots[r] - 1. A zero pivot stays on the diagonal.
template <class T>
void getrf(Block<T> a, int* pivots);

// A = Q R, with Q in blocks of reflectors as wide as T is high; then C = Q C or Qᴴ C.
template <class T>
void geqrt(Block<T> a, Block<T> t);
template <class T>
void gemqrt(bool adjoint, Block<const T> v, Block<const T> t, Block<T> c);

// The same for an upper triangular R stacked on A, in one block.
template <class T>
void tpqrt(Block<T> r, Block<T> a, Block<T> t);

// The elements of workspace that heevd and gesdd need for a square matrix of order n: what LAPACK's manual
// asks for, and room for its blocked code.
constexpr Index spectrum_workspace(Index n, bool singular) {
  return (singular ? 4 : 2) * n * n + 512 * n + 8192;
}

// Replaces a Hermitian A, of which it reads the lower triangle, by its eigenvectors. The values ascend.
// Returns whether it converged.
template <class T>
bool heevd(Block<T> a, Real<T>* values, std::span<T> work);

// A = U Σ Vᴴ, and A is destroyed. The values descend. Returns whether it converged.
template <class T>
bool gesdd(Block<T> a, Real<T>* values, Block<T> u, Block<T> vh, std::span<T> work);

// The Euclidean norm, without overflow.
template <class T>
Real<T> nrm2(const T* x, Index length);

}  // namespace tileyard::lapack
