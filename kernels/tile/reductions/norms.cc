// The norms of one tile. A tile below the diagonal of a symmetric array also stands for its mirror image.
#include <tileyard/kernel.h>

#include <functional>
#include <memory>

#include "kernels/tile/numbers/lanes.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

constexpr auto kLarger = [](double most, double next) {
  return next > most || std::isnan(next) ? next : most;
};

template <class T>
double largest(const T* x, Index n) {
  return fold_lanes<double>(x, n, [](T element) { return magnitude(element); }, kLarger);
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

template <class R>
double euclidean(const std::complex<R>* x, Index n) {
  return euclidean(reinterpret_cast<const R*>(x), 2 * n);
}

void max_norm(Tile<const void> a, Tile<double> out) {
  out[0] =
      with_any_type(a.type(), [&]<class T>() { return largest(Dense<T>(a.as<T>()).block().data, a.size()); });
}

void frobenius_norm(Tile<const void> a, Tile<double> out) {
  out[0] = with_any_type(a.type(),
                         [&]<class T>() { return euclidean(Dense<T>(a.as<T>()).block().data, a.size()); });
  if (a.structure() == Structure::symmetric && !is_half_stored(a)) out[0] *= std::sqrt(2.0);
}

void partial_norms(Tile<const void> any, Tile<double> norms, Index axis, bool max) {
  with_any_type(any.type(), [&]<class T>() {
    const Dense<T> dense(any.as<T>());
    const Block<const T>& a = dense.block();
    const Index length = axis == 0 ? a.rows : a.cols;
    const auto row = std::make_unique<T[]>(length);
    for (Index k = 0; k < (axis == 0 ? a.cols : a.rows); ++k) {
      for (Index j = 0; axis != 0 && j < length; ++j) row[j] = a(k, j);
      const T* line = axis == 0 ? a.column(k) : row.get();
      norms[k] = max ? largest(line, length) : euclidean(line, length);
    }
  });
}

double inspect_partial_norms(TileShape a, TileShape norms, Index axis) {
  require_fit(norms.size() >= (axis == 0 ? a.cols() : a.rows()));
  return 2 * volume(a.rows(), a.cols());
}

void join_norms(Tiles<const double> parts, Tile<double> total, bool max) {
  for (Index p = 0; p < parts.size(); ++p) {
    std::transform(total.begin(), total.end(), parts[p].begin(), total.begin(), [=](double x, double y) {
      return max || std::isunordered(x, y) ? kLarger(x, y) : std::hypot(x, y);
    });
  }
}

double inspect_join(TileShapes parts, TileShape total) {
  for (Index p = 0; p < parts.size(); ++p) require_fit(parts[p].size() >= total.size());
  return volume(parts.size(), total.size());
}

TILEYARD_KERNEL(partial_norms, .parameters = "A, norms, axis, max=false",
                .summary = "The lengths, or the largest magnitudes, of a tile's columns (axis 0) or rows.",
                .inspect = inspector<inspect_partial_norms>);
TILEYARD_KERNEL(join_norms, .parameters = "parts, total, max=false",
                .summary = "Takes the leading elements of each part into the norms of whole lines.",
                .inspect = inspector<inspect_join>);
TILEYARD_KERNEL(max_norm, .parameters = "A, out", .summary = "The largest magnitude in a tile.");
TILEYARD_KERNEL(frobenius_norm, .parameters = "A, out",
                .summary = "A tile's share of the Frobenius norm of its array.");

}  // namespace
}  // namespace tileyard
