// Puts points in the order of a k-d tree whose leaves are tiles, and rows in and out of that order.
#include <tileyard/kernel.h>

#include <numeric>

#include "kernels/tile/generators/covariances.h"
#include "kernels/tile/low_rank/buffer.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard::low_rank {
namespace {

// Ties go by the points' numbers, so the result does not depend on how the library selects.
void split(Block<const double> points, std::span<const double> units, Index leaf, std::span<Index> part) {
  const Index leaves = (std::ssize(part) + leaf - 1) / leaf;
  if (leaves <= 1) return std::sort(part.begin(), part.end());
  const auto spread = [&](Index d) {
    const auto [least, most] = std::ranges::minmax(part, {}, [&](Index i) { return points(i, d); });
    return (points(most, d) / 2 - points(least, d) / 2) / units[d];
  };
  std::vector<double> spreads(points.cols);
  for (Index d = 0; d < points.cols; ++d) spreads[d] = spread(d);
  const Index widest = std::ranges::max_element(spreads) - spreads.begin(), half = (leaves + 1) / 2 * leaf;
  std::ranges::nth_element(part, part.begin() + half, {},
                           [&](Index i) { return std::pair(points(i, widest), i); });
  split(points, units, leaf, part.first(half));
  split(points, units, leaf, part.subspan(half));
}

void order_points(Tile<const double> points, Tile<const double> lengths, Metric metric, Index leaf,
                  OutTile<Index> order, OutTile<double> sorted, OutTile<double> sample) {
  const Index n = points.rows();
  const bool sphere = metric == Metric::great_circle;
  const std::vector<double> vectors = sphere ? unit_vectors(points) : std::vector<double>();
  const Block<const double> places = sphere ? Block<const double>(vectors.data(), n, 3, n) : points;
  std::vector<double> units(places.cols, 1);
  if (lengths.size() == places.cols) std::ranges::copy(lengths, units.begin());
  std::iota(order.begin(), order.end(), 0);
  split(places, units, leaf, {order.begin(), order.end()});
  for (Index d = 0; d < points.cols(); ++d) {
    for (Index i = 0; i < n; ++i) sorted(i, d) = points(order[i], d);
    for (Index i = 0; i < sample.rows(); ++i) sample(i, d) = sorted(i * n / sample.rows(), d);
  }
}

double inspect_order(TileShape points, TileShape /*lengths*/, Metric metric, Index leaf, TileShape order,
                     TileShape sorted, TileShape sample) {
  require_fit(leaf > 0 && order.size() == points.rows() && Extent(sorted) == Extent(points) &&
              sample.cols() == points.cols() && (metric == Metric::euclidean || points.cols() == 2));
  return 0;
}

void permute_rows(Tile<const Index> order, Tile<const void> from, OutTile<void> to, bool inverse) {
  if (std::ranges::any_of(order, [&](Index i) { return i < 0 || i >= order.size(); }))
    throw invalid_input(order.array().name, " is not a permutation");
  with_real_type(from.type(), [&]<class T>() {
    const Tile<const T> a = from.as<T>();
    const Tile<T> b = to.as<T>();
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < a.rows(); ++i) b(inverse ? order[i] : i, j) = a(inverse ? i : order[i], j);
    }
  });
}

double inspect_permutation(TileShape order, TileShape from, TileShape to) {
  require_fit(order.size() == from.rows());
  return same_shape(from, to);
}

TILEYARD_KERNEL(order_points, .parameters = "points, lengths, metric, leaf, order, sorted, sample",
                .summary = "Orders points so that each tile's lie close together.",
                .inspect = inspector<inspect_order>);
TILEYARD_KERNEL(permute_rows, .parameters = "order, A, B, inverse",
                .summary = "Row i of B becomes row order[i] of A, or the reverse.",
                .inspect = inspector<inspect_permutation>);

}  // namespace
}  // namespace tileyard::low_rank
