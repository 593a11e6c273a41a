// The QR factorisation of a triangle stacked on a tile, and the product with its Q. The lower tile comes
// first, so that a task runs where that tile lives.
#include <tileyard/kernel.h>

#include <algorithm>

#include "kernels/tile/solvers/lapack.h"
#include "kernels/tile/solvers/shapes.h"

namespace tileyard {
namespace {

template <class T>
void tpqrt(Tile<T> a, Tile<T> r, Tile<T> t, bool triangular) {
  lapack::tpqrt<T>(triangular, r, a, t);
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
