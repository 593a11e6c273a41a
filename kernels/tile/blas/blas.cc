#include "kernels/tile/blas/blas.h"

#include <cmath>
#include <limits>

#include "kernels/tile/blas/cblas_call.h"
#include "kernels/tile/blas/strip_gemm.h"

namespace tileyard::blas {
namespace {

// Column by column. LAPACK's own would let a NaN pass.
template <class T>
Index potrf_unblocked(Block<T> a) {
  for (Index k = 0; k < a.cols; ++k) {
    const Real<T> pivot = std::real(a(k, k));
    if (!(pivot > 0 && pivot <= std::numeric_limits<Real<T>>::max())) return k + 1;
    const Real<T> root = std::sqrt(pivot);
    a(k, k) = root;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= root;
    for (Index j = k + 1; j < a.cols; ++j) {
      const T factor = conjugate(a(j, k));
      for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * factor;
    }
  }
  return 0;
}

}  // namespace

template <class T>
void gemm(Trans trans_a, Trans trans_b, T alpha, Block<const T> a, Block<const T> b, T beta, Block<T> c,
          OperandStamps stamps) {
  if (c.rows == 0 || c.cols == 0) return;
  const Index inner = trans_a == Trans::n ? a.cols : a.rows;
  // gemm would pack all of A to use it once.
  if (c.cols == 1 && trans_b == Trans::n && inner > 0) {
    if (beta == T(0)) std::fill_n(c.data, c.rows, T(0));
    const T kept = beta == T(0) ? T(1) : beta;
    pick<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(CblasColMajor, flag(trans_a), count(a.rows),
                                                                count(a.cols), scalar(alpha), a.data, ld(a),
                                                                b.data, 1, scalar(kept), c.data, 1);
    return;
  }
  if constexpr (std::is_same_v<T, double>) {
    if (strip_gemm(trans_a, trans_b, alpha, a, b, beta, c, stamps)) return;
  }
  pick<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasColMajor, flag(trans_a), flag(trans_b), count(c.rows), count(c.cols), count(inner), scalar(alpha),
      a.data, ld(a), b.data, ld(b), scalar(beta), c.data, ld(c));
}

template <class T>
void hemm(Block<const T> a, Block<const T> b, T beta, Block<T> c) {
  if (c.rows == 0 || c.cols == 0) return;
  const T one = 1;
  pick<T>(cblas_ssymm, cblas_dsymm, cblas_chemm, cblas_zhemm)(
      CblasColMajor, CblasLeft, CblasLower, count(c.rows), count(c.cols), scalar(one), a.data, ld(a), b.data,
      ld(b), scalar(beta), c.data, ld(c));
}

template <class T>
void herk(Uplo uplo, Trans trans, Real<T> alpha, Block<const T> a, Real<T> beta, Block<T> c) {
  if (c.rows == 0) return;
  const Trans adjoint = is_complex(type_of<T>) ? Trans::c : Trans::t;
  pick<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(
      CblasColMajor, flag(uplo), flag(trans == Trans::n ? trans : adjoint), count(c.rows),
      count(trans == Trans::n ? a.cols : a.rows), alpha, a.data, ld(a), beta, c.data, ld(c));
}

template <class T>
void trmm(Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b) {
  if (b.rows == 0 || b.cols == 0) return;
  pick<T>(cblas_strmm, cblas_dtrmm, cblas_ctrmm, cblas_ztrmm)(
      CblasColMajor, flag(side), flag(uplo), flag(trans), flag(diag), count(b.rows), count(b.cols),
      scalar(alpha), a.data, ld(a), b.data, ld(b));
}

// L₁₁ = chol(A₁₁),  L₂₁ = A₂₁ L₁₁⁻ᴴ,  L₂₂ = chol(A₂₂ - L₂₁ L₂₁ᴴ).
template <class T>
Index potrf(Block<T> a) {
  if (a.rows <= 32) return potrf_unblocked(a);
  const Index n1 = split_point(a.rows);
  const Index n2 = a.rows - n1;
  const Block<T> a11 = a.part(0, 0, n1, n1);
  const Block<T> a21 = a.part(n1, 0, n2, n1);
  const Block<T> a22 = a.part(n1, n1, n2, n2);
  if (const Index info = potrf(a11); info != 0) return info;
  trsm<T>(Side::right, Uplo::lower, Trans::c, Diag::nonunit, 1, a11, a21);
  herk<T>(Uplo::lower, Trans::n, -1, a21, 1, a22);
  const Index info = potrf(a22);
  return info == 0 ? 0 : n1 + info;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)                                                                       \
  template void gemm<T>(Trans, Trans, T, Block<const T>, Block<const T>, T, Block<T>, OperandStamps); \
  template void hemm<T>(Block<const T>, Block<const T>, T, Block<T>);                                 \
  template void herk<T>(Uplo, Trans, Real<T>, Block<const T>, Real<T>, Block<T>);                     \
  template void trmm<T>(Side, Uplo, Trans, Diag, T, Block<const T>, Block<T>);                        \
  template Index potrf<T>(Block<T>)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::blas
