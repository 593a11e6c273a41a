#include <tileyard/kernel.h>

#include "kernels/tile/blas.h"
#include "kernels/tile/inspection.h"
#include "kernels/tile/triangle.h"

namespace tileyard {
namespace {

template <class T>
void syrk(Tile<const T> a, Tile<T> c, double alpha, double beta, Trans trans, Uplo uplo) {
  blas::herk<T>(uplo, trans, static_cast<Real<T>>(alpha), Dense<T>(a).block(), static_cast<Real<T>>(beta), c);
}

double inspect(TileShape a, TileShape c, double /*alpha*/, double /*beta*/, Trans trans) {
  const Extent left(a, trans);
  if (c.rows() != c.cols() || left.rows != c.rows()) {
    throw invalid_input("the tiles do not fit: op(A) is ", left, ", so C must be ", left.rows, " x ",
                        left.rows, ", not ", Extent(c));
  }
  if (trans == Trans::t && is_complex(c.type())) {
    throw invalid_input("the update of a complex tile is Hermitian: use trans=c, not trans=t");
  }
  return flops(c, volume(c.rows(), c.rows(), left.cols));
}

TILEYARD_GENERIC_KERNEL(syrk, .parameters = "A, C, alpha=1, beta=1, trans=n, uplo=lower",
                        .summary = "One triangle of C = alpha op(A) op(A)^H + beta C.",
                        .inspect = inspector<inspect>);

}  // namespace
}  // namespace tileyard
