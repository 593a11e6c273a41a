// The norms of one tile. A tile below the diagonal of a symmetric array also stands for its mirror image.
#include <tileyard/kernel.h>

#include <functional>

#include "kernels/tile/lanes.h"
#include "kernels/tile/triangle.h"

namespace tileyard {
namespace {

template <class T>
double largest(const T* x, Index n) {
  return fold_lanes<double>(
      x, n, [](T element) { return magnitude(element); },
      [](double most, double next) { return next > most || std::isnan(next) ? next : most; });
}

template <class R>
double sum_of_squares(const R* x, Index n, double scale) {
  const auto square = [=](R element) {
    const double scaled = static_cast<double>(element) * scale;
    return scaled * scaled;
  };
  return fold_lanes<double>(x, n, square, std::plus());
}

template <class R>
double euclidean(const R* x, Index n) {
  const double plain = sum_of_squares(x, n, 1);
  if (plain > 0x1p-900 && std::isfinite(plain)) return std::sqrt(plain);
  const double scale = plain > 1 ? 0x1p-600 : 0x1p600;
  return std::sqrt(sum_of_squares(x, n, scale)) / scale;
}

void max_norm(Tile<const void> a, Tile<double> out) {
  out[0] =
      with_type(a.type(), [&]<class T>() { return largest(Dense<T>(a.as<T>()).block().data, a.size()); });
}

void frobenius_norm(Tile<const void> a, Tile<double> out) {
  out[0] = with_type(a.type(), [&]<class T>() {
    const Dense<T> dense(a.as<T>());
    return euclidean(reinterpret_cast<const Real<T>*>(dense.block().data),
                     a.size() * (is_complex(type_of<T>) ? 2 : 1));
  });
  if (a.structure() == Structure::symmetric && !is_half_stored(a)) out[0] *= std::sqrt(2.0);
}

TILEYARD_KERNEL(max_norm, .parameters = "A, out", .summary = "The largest magnitude in a tile.");
TILEYARD_KERNEL(frobenius_norm, .parameters = "A, out",
                .summary = "A tile's share of the Frobenius norm of its array.");

}  // namespace
}  // namespace tileyard
