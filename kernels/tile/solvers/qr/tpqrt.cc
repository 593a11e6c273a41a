// The QR factorisation of a triangle stacked on a tile, and the product with its Q. The lower tile comes
// first, so that a task runs where that tile lives.
#include <tileyard/kernel.h>

#include <algorithm>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

// LAPACK factors each block of reflectors with level-2 BLAS. Recursion on halves leaves that to narrow
// strips:
//   H₁ from the left half,  H₂ from H₁ᴴ times the right half,  T₁₂ = -T₁ (V₁ᴴ V₂) T₂.
template <class T>
void factor_block(Block<T> r, Block<T> a, Block<T> t) {
  constexpr Index kStripWidth = 8;
  if (a.cols <= kStripWidth) return lapack::tpqrt<T>(false, r, a, t);
  const Index n1 = (a.cols / 2 + kStripWidth - 1) / kStripWidth * kStripWidth, n2 = a.cols - n1;
  const Block<T> v1 = a.part(0, 0, a.rows, n1), v2 = a.part(0, n1, a.rows, n2);
  const Block<T> t1 = t.part(0, 0, n1, n1), t2 = t.part(n1, n1, n2, n2), t12 = t.part(0, n1, n1, n2);
  factor_block(r.part(0, 0, n1, n1), v1, t1);
  lapack::tpmqrt<T>(true, false, v1, t1, r.part(0, n1, n1, n2), v2);
  factor_block(r.part(n1, n1, n2, n2), v2, t2);
  blas::gemm<T>(Trans::c, Trans::n, 1, v1, v2, 0, t12);
  blas::trmm<T>(Side::left, Uplo::upper, Trans::n, Diag::nonunit, -1, t1, t12);
  blas::trmm<T>(Side::right, Uplo::upper, Trans::n, Diag::nonunit, 1, t2, t12);
}

template <class T>
void tpqrt(Tile<T> a, Tile<T> r, Tile<T> t, bool triangular) {
  if (triangular) return lapack::tpqrt<T>(true, r, a, t);
  const Block<T> top = r, bottom = a;
  for (Index j = 0; j < a.cols(); j += t.rows()) {
    const Index width = std::min(t.rows(), a.cols() - j), rest = a.cols() - j - width;
    const Block<T> v = bottom.part(0, j, a.rows(), width), factors = Block<T>(t).part(0, j, width, width);
    factor_block(top.part(j, j, width, width), v, factors);
    if (rest == 0) break;
    lapack::tpmqrt<T>(true, false, v, factors, top.part(j, j + width, width, rest),
                      bottom.part(0, j + width, a.rows(), rest));
  }
}

template <class T>
void tpmqrt(Tile<const T> v, Tile<const T> t, Tile<T> c, Tile<T> top, bool adjoint, bool triangular) {
  lapack::tpmqrt<T>(adjoint, triangular, v, t, top, c);
}

double inspect_tpqrt(TileShape a, TileShape r, TileShape t, bool triangular) {
  const Index n = a.cols();
  require_fit(r.cols() == n && r.rows() >= n && t.cols() >= n, "tpqrt",
              "an R and a T as wide as A, and an R at least as high as it is wide");
  return flops(a, triangular ? 2 * volume(std::min(a.rows(), n), n, n) / 3 : 2 * volume(a.rows(), n, n));
}

double inspect_tpmqrt(TileShape v, TileShape t, TileShape c, TileShape top, bool /*adjoint*/,
                      bool triangular) {
  const Index k = v.cols();
  require_fit(
      t.cols() >= k && c.rows() == v.rows() && top.cols() == c.cols() && top.rows() >= k, "tpmqrt",
      "a C as high as V and as wide as the top, and a row of the top and a column of T for each reflector");
  return flops(c, volume(triangular ? 2 * std::min(v.rows(), k) : 4 * v.rows(), c.cols(), k));
}

TILEYARD_GENERIC_KERNEL(tpqrt, .parameters = "A, R, T, triangular=false",
                        .summary = "Eliminates A, or only its upper triangle, against the triangle in R.",
                        .inspect = inspector<inspect_tpqrt>);
TILEYARD_GENERIC_KERNEL(tpmqrt, .parameters = "V, T, C, top, adjoint=false, triangular=false",
                        .summary = "Multiplies the top stacked on C by the Q of tpqrt, or by Q^H.",
                        .inspect = inspector<inspect_tpmqrt>);

}  // namespace
}  // namespace tileyard
