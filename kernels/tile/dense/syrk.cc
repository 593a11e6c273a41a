#include <tileyard/kernel.h>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

template <class T>
void syrk(Task task, Tile<const T> a, Tile<T> c, double alpha, double beta, Trans trans, Uplo uplo,
          bool split) {
  // Either triangle of a symmetric tile is the one that it stores.
  if (is_half_stored(c) && c.structure() == Structure::symmetric) uplo = Uplo::lower;
  const Dense<T> dense(a);
  const auto factor = static_cast<Real<T>>(alpha), kept = static_cast<Real<T>>(beta);
  if (split) return shared::herk<T>(task, uplo, trans, factor, dense.block(), kept, c);
  blas::herk<T>(uplo, trans, factor, dense.block(), kept, c);
}

double inspect_syrk(TileShape a, TileShape c, double /*alpha*/, double /*beta*/, Trans trans, Uplo uplo) {
  const Extent left(a, trans);
  if (c.rows() != c.cols() || left.rows != c.rows()) {
    throw invalid_input("the tiles do not fit: op(A) is ", left, ", so C must be ", left.rows, " x ",
                        left.rows, ", not ", Extent(c));
  }
  if (trans == Trans::t && is_complex(c.type())) {
    throw invalid_input("the update of a complex tile is Hermitian: use trans=c, not trans=t");
  }
  if (is_half_stored(c) && c.structure() == (uplo == Uplo::lower ? Structure::upper : Structure::lower)) {
    throw invalid_input(c.array().name, " stores only its ", name_of(c.structure()),
                        " triangle, so syrk needs that as its uplo");
  }
  return flops(c, volume(c.rows(), c.rows(), left.cols));
}

TILEYARD_GENERIC_KERNEL(syrk, .parameters = "A, C, alpha=1, beta=1, trans=n, uplo=lower, split=false",
                        .summary = "One triangle of C = alpha op(A) op(A)^H + beta C.",
                        .inspect = inspector<inspect_syrk>);

}  // namespace
}  // namespace tileyard
