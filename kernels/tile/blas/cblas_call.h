// Turns our arguments into those of CBLAS. Only the wrappers behind blas.h and lapack.h include this.
#pragma once

#include <cblas.h>

#include <algorithm>
#include <tuple>

#include "kernels/tile/shapes/block.h"

namespace tileyard::blas {

// The one of four functions that takes T.
template <class T, class... Functions>
auto pick(Functions... functions) {
  return std::get<static_cast<int>(type_of<T>) - TY_FLOAT32>(std::tuple(functions...));
}

// A real scalar goes by value, and a complex one by address.
template <class T>
auto scalar(const T& x) {
  if constexpr (is_complex(type_of<T>))
    return &x;
  else
    return x;
}

inline blasint count(Index n) { return static_cast<blasint>(n); }
template <class T>
blasint ld(const Block<T>& a) {
  return count(std::max<Index>(a.ld, 1));
}

inline CBLAS_TRANSPOSE flag(Trans trans) {
  if (trans == Trans::n) return CblasNoTrans;
  return trans == Trans::t ? CblasTrans : CblasConjTrans;
}
inline CBLAS_SIDE flag(Side side) { return side == Side::left ? CblasLeft : CblasRight; }
inline CBLAS_UPLO flag(Uplo uplo) { return uplo == Uplo::lower ? CblasLower : CblasUpper; }
inline CBLAS_DIAG flag(Diag diag) { return diag == Diag::unit ? CblasUnit : CblasNonUnit; }

// Where a recursion cuts n > 16 in two: near the middle, and at a multiple of gemm's register block.
inline Index split_point(Index n) { return (n / 2 + 8) / 16 * 16; }

}  // namespace tileyard::blas
