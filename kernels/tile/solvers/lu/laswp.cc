// Applies recorded row interchanges to a column of tiles.
#include <tileyard/kernel.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/lu/row_swaps.h"

namespace tileyard {
namespace {

// Row r of each column takes what was in row source[r].
template <class T>
void permute_rows(Tiles<T> a, const std::vector<Index>& source) {
  std::vector<T> column(source.size());
  for (Index j = 0; j < a[0].cols(); ++j) {
    auto next = column.begin();
    for (Index t = 0; t < a.size(); ++t) next = std::copy_n(a[t].column(j), a[t].rows(), next);
    auto from = source.begin();
    for (Index t = 0; t < a.size(); ++t) {
      for (T& element : std::span(a[t].column(j), a[t].rows())) element = column[*from++];
    }
  }
}

template <class T>
void laswp(Tiles<const Index> pivots, Tiles<T> a, bool reverse) {
  const Index top = a[0].first_row(), rows = total_rows(a);
  const Index first = pivots[0].first_row(), count = total_rows(pivots), height = pivots[0].rows();
  const auto for_each_swap = [&](const auto& visit) {
    for (Index step = 0; step < count; ++step) {
      const Index r = reverse ? count - 1 - step : step;
      const Index other = pivots[r / height][r % height];
      require_fit(other >= top && other < top + rows, "laswp", "pivots that are rows of the tiles given");
      visit(first + r - top, other - top);
    }
  };
  // Where most rows move, one pass through each column costs less than the swaps one by one.
  if (3 * count > rows) {
    std::vector<Index> source(rows);
    std::iota(source.begin(), source.end(), 0);
    for_each_swap([&](Index x, Index y) { std::swap(source[x], source[y]); });
    return permute_rows(a, source);
  }
  const std::vector<Block<T>> blocks = blocks_of(a);
  RowSwaps<T> swaps(blocks);
  for_each_swap([&](Index x, Index y) { swaps.add(x, y); });
  swaps.apply(0, a[0].cols());
}

double inspect_laswp(TileShapes pivots, TileShapes a) {
  require_fit(a.size() > 0 && a.tile_cols() == 1 && pivots.size() > 0 && pivots.tile_cols() == 1, "laswp",
              "one column of tiles for each argument");
  const Index skipped = pivots[0].first_row() - a[0].first_row();
  require_fit(skipped >= 0 && skipped + total_rows(pivots) <= total_rows(a), "laswp",
              "the tiles of every row that has a pivot");
  return 0;
}

TILEYARD_GENERIC_KERNEL(laswp, .parameters = "pivots, A, reverse=false",
                        .summary = "Swaps each row r of a column of tiles with row pivots[r], in turn.",
                        .inspect = inspector<inspect_laswp>);

}  // namespace
}  // namespace tileyard
