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

// Makes x = [beta; v] from the reflector H = I - tau [1; v] [1; v]ᴴ for which Hᴴ x is a real beta on top of
// zeros. Returns tau.
template <class T>
T larfg(T* x, Index length);

// All eigenpairs of a symmetric tridiagonal matrix, ascending in `d`; and all triplets of an upper bidiagonal
// one, descending. `e` is destroyed. They return whether they converged.
bool stedc(double* d, double* e, Block<double> z);
bool bdsdc(double* d, double* e, Block<double> u, Block<double> vt);

// Root i of the secular equation of D + rho z zᵀ, for more than two ascending poles; or with `singular` that
// of D² + rho z zᵀ, for more than one. `delta` takes d - root, with no cancellation, and `work` is as long.
bool secular_root(bool singular, std::span<const double> d, const double* z, double rho, Index i,
                  double* delta, double* work);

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
