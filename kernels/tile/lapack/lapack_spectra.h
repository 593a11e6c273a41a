// LAPACK's dense eigenvalue and singular value decompositions, on the calling thread and in the caller's
// workspace. Name the type, and pass square blocks that are not empty. Shapes are not checked.
#pragma once

#include <span>

#include "kernels/tile/shapes/block.h"

namespace tileyard::lapack {

// The elements of workspace for a matrix of order n: what LAPACK's manual asks for, and room for its blocked
// code.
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

}  // namespace tileyard::lapack
