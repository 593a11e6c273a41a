#include "kernels/tile/blas.h"
#include "kernels/tile/cblas_call.h"

namespace tileyard::blas {

template <class T>
void trsm(Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b) {
  if (b.rows == 0 || b.cols == 0) return;
  pick<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
      CblasColMajor, flag(side), flag(uplo), flag(trans), flag(diag), count(b.rows), count(b.cols),
      scalar(alpha), a.data, ld(a), b.data, ld(b));
}

template void trsm(Side, Uplo, Trans, Diag, float, Block<const float>, Block<float>);
template void trsm(Side, Uplo, Trans, Diag, double, Block<const double>, Block<double>);
template void trsm(Side, Uplo, Trans, Diag, std::complex<float>, Block<const std::complex<float>>,
                   Block<std::complex<float>>);
template void trsm(Side, Uplo, Trans, Diag, Complex, Block<const Complex>, Block<Complex>);

}  // namespace tileyard::blas
