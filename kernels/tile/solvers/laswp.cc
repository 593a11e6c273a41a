// Applies recorded row interchanges to a column of tiles.
#include <tileyard/kernel.h>

#include "kernels/tile/solvers/row_swaps.h"
#include "kernels/tile/solvers/shapes.h"

namespace tileyard {
namespace {

template <class T>
void laswp(Tiles<const Index> pivots, Tiles<T> a, bool reverse) {
  const Index top = a[0].first_row(), rows = total_rows(a);
  const Index first = pivots[0].first_row(), count = total_rows(pivots), height = pivots[0].rows();
  RowSwaps<T> swaps(a);
  for (Index step = 0; step < count; ++step) {
    const Index r = reverse ? count - 1 - step : step;
    const Index other = pivots[r / height][r % height];
    require_fit(other >= top && other < top + rows, "laswp", "pivots that are rows of the tiles given");
    swaps.add(first + r - top, other - top);
  }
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
