// The QR factorisation of one tile, and the product with its Q.
#include <tileyard/kernel.h>

#include <algorithm>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/qr/stacked_reflectors.h"

namespace tileyard {
namespace {

template <class T>
void geqrt(Task task, Tile<T> tile, Tile<T> factors, bool split) {
  const Block<T> a = tile;
  const Index reflectors = std::min(a.rows, a.cols), size = std::min(factors.rows(), reflectors);
  for (Index j = 0; j < reflectors; j += size) {
    const Index width = std::min(size, reflectors - j);
    const Block<T> v = a.part(j, j, a.rows - j, width), t = Block<T>(factors).part(0, j, width, width);
    lapack::geqrt<T>(v, t);
    for_columns(task, split, a.cols - j - width, 4 * v.rows * width, [&](Index first, Index count) {
      lapack::gemqrt<T>(true, v, t, a.part(j, j + width + first, v.rows, count));
    });
  }
}

template <class T>
void gemqrt(Task task, Tile<const T> v, Tile<const T> t, Tile<T> c, bool adjoint, bool split) {
  for_columns(task, split, c.cols(), 2 * v.size(), [&](Index first, Index count) {
    lapack::gemqrt<T>(adjoint, v, t, Block<T>(c).part(0, first, c.rows(), count));
  });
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

TILEYARD_GENERIC_KERNEL(geqrt, .parameters = "A, T, split=false",
                        .summary = "A = Q R in place, with reflectors in blocks as wide as T is high.",
                        .inspect = inspector<inspect_geqrt>);
TILEYARD_GENERIC_KERNEL(gemqrt, .parameters = "V, T, C, adjoint=false, split=false",
                        .summary = "C = Q C or Q^H C, for the Q of geqrt.",
                        .inspect = inspector<inspect_gemqrt>);

}  // namespace
}  // namespace tileyard
