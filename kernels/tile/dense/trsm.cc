// Solves and products with a triangular tile.
#include <tileyard/kernel.h>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// Calls `use` with a block whose `uplo` triangle is that of `a`, also when `a` stores the other one. The
// whole of `b` goes into the result, so a half that it does not store is filled in first.
template <class T, class Use>
void with_triangle(Tile<const T> a, Uplo uplo, Tile<T> b, const Use& use) {
  if (is_half_stored(b)) complete<T>(b, b.structure());
  const bool stored = (a.structure() == Structure::upper) == (uplo == Uplo::upper);
  stored ? use(Block<const T>(a)) : use(Dense<T>(a).block());
}

template <class T>
void trsm(Task task, Tile<const T> a, Tile<T> b, Side side, Uplo uplo, Trans trans, Diag diag, Complex alpha,
          bool split) {
  for (Index k = 0; diag == Diag::nonunit && k < a.rows(); ++k) {
    if (a(k, k) != T(0)) continue;
    const Index index = a.first_row() + k + 1;
    throw Error(Reason::singular,
                concat(a.array().name, " is singular: diagonal element ", index, " is zero"), index);
  }
  with_triangle(a, uplo, b, [&](Block<const T> triangle) {
    if (split) return shared::trsm<T>(task, side, uplo, trans, diag, element_cast<T>(alpha), triangle, b);
    blas::trsm<T>(side, uplo, trans, diag, element_cast<T>(alpha), triangle, b);
  });
}

template <class T>
void trmm(Tile<const T> a, Tile<T> b, Side side, Uplo uplo, Trans trans, Diag diag, Complex alpha) {
  with_triangle(a, uplo, b, [&](Block<const T> triangle) {
    blas::trmm<T>(side, uplo, trans, diag, element_cast<T>(alpha), triangle, b);
  });
}

double inspect_trsm(TileShape a, TileShape b, Side side, Uplo /*uplo*/, Trans /*trans*/, Diag /*diag*/,
                    Complex alpha) {
  const Index order = side == Side::left ? b.rows() : b.cols();
  if (a.rows() != order || a.cols() != order) {
    throw invalid_input("the tiles do not fit: B is ", Extent(b), ", so A on its ",
                        side == Side::left ? "left" : "right", " must be ", order, " x ", order, ", not ",
                        Extent(a));
  }
  require_factor_fits(b, alpha);
  return flops(b, volume(b.rows(), b.cols(), order));
}

TILEYARD_GENERIC_KERNEL(
    trsm, .parameters = "A, B, side=left, uplo=lower, trans=n, diag=nonunit, alpha=1, split=false",
    .summary = "B = alpha op(A)^-1 B, or on the right alpha B op(A)^-1, for a triangular A.",
    .inspect = inspector<inspect_trsm>);
TILEYARD_GENERIC_KERNEL(trmm, .parameters = "A, B, side=left, uplo=lower, trans=n, diag=nonunit, alpha=1",
                        .summary = "B = alpha op(A) B, or on the right alpha B op(A), for a triangular A.",
                        .inspect = inspector<inspect_trsm>);

}  // namespace
}  // namespace tileyard
