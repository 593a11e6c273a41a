// Level-2 BLAS, as in blas.h. Vectors are contiguous.
#pragma once

#include "kernels/tile/blas/cblas_call.h"

namespace tileyard::blas {

// y += alpha op(A) x.
template <class T>
void gemv(Trans trans, T alpha, Block<const T> a, const T* x, T* y) {
  if (a.rows == 0 || a.cols == 0) return;
  const T one = 1;
  pick<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(CblasColMajor, flag(trans), count(a.rows),
                                                              count(a.cols), scalar(alpha), a.data, ld(a), x,
                                                              1, scalar(one), y, 1);
}

// A -= x yᴴ.
template <class T>
void subtract_outer(const T* x, const T* y, Block<T> a) {
  if (a.rows == 0 || a.cols == 0) return;
  const T alpha = -1;
  pick<T>(cblas_sger, cblas_dger, cblas_cgerc, cblas_zgerc)(CblasColMajor, count(a.rows), count(a.cols),
                                                            scalar(alpha), x, 1, y, 1, a.data, ld(a));
}

// These two take the lower triangle of a Hermitian A:  y += alpha A x,  and  A -= x yᴴ + y xᴴ.
template <class T>
void hemv(T alpha, Block<const T> a, const T* x, T* y) {
  if (a.rows == 0) return;
  const T one = 1;
  pick<T>(cblas_ssymv, cblas_dsymv, cblas_chemv, cblas_zhemv)(
      CblasColMajor, CblasLower, count(a.rows), scalar(alpha), a.data, ld(a), x, 1, scalar(one), y, 1);
}
template <class T>
void subtract_both_outers(const T* x, const T* y, Block<T> a) {
  if (a.rows == 0) return;
  const T alpha = -1;
  pick<T>(cblas_ssyr2, cblas_dsyr2, cblas_cher2, cblas_zher2)(CblasColMajor, CblasLower, count(a.rows),
                                                              scalar(alpha), x, 1, y, 1, a.data, ld(a));
}

}  // namespace tileyard::blas
