// The QR factorisation of one tile, and the product with its Q.
#include <tileyard/kernel.h>

#include <algorithm>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class T>
void geqrt(Tile<T> a, Tile<T> t) {
  lapack::geqrt<T>(a, t);
}

template <class T>
void gemqrt(Tile<const T> v, Tile<const T> t, Tile<T> c, bool adjoint) {
  lapack::gemqrt<T>(adjoint, v, t, c);
}

double inspect_geqrt(TileShape a, TileShape t) {
  const Index k = std::min(a.rows(), a.cols());
  require_fit(t.cols() >= k, "geqrt", "a column of T for each reflector");
  return flops(a, 2 * volume(a.rows(), a.cols(), k) - 2 * volume(k, k, k) / 3);
}

double inspect_gemqrt(TileShape v, TileShape t, TileShape c) {
  const Index k = std::min(v.rows(), v.cols());
  require_fit(t.cols() >= k && c.rows() == v.rows(), "gemqrt",
              "a column of T for each reflector, and a C as high as V");
  return flops(c, 2 * volume(2 * c.rows() - k, c.cols(), k));
}

TILEYARD_GENERIC_KERNEL(geqrt, .parameters = "A, T",
                        .summary = "A = Q R in place, with reflectors in blocks as wide as T is high.",
                        .inspect = inspector<inspect_geqrt>);
TILEYARD_GENERIC_KERNEL(gemqrt, .parameters = "V, T, C, adjoint=false",
                        .summary = "C = Q C or Q^H C, for the Q of geqrt.",
                        .inspect = inspector<inspect_gemqrt>);

}  // namespace
}  // namespace tileyard
