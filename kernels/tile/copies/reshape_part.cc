#include <tileyard/kernel.h>

#include "kernels/tile/copies/flat_runs.h"

namespace tileyard {
namespace {

// Walks a tile row by row, from a position in its whole array.
template <class T>
class RowCursor {
 public:
  RowCursor(Tile<T> tile, Index position)
      : rows_(tile.rows()),
        cols_(tile.cols()),
        row_(tile.data() + (position / tile.array().cols - tile.first_row())),
        col_(position % tile.array().cols - tile.first_col()) {}

  T& next() {
    T& element = row_[col_ * rows_];
    if (++col_ == cols_) {
      col_ = 0;
      ++row_;
    }
    return element;
  }

 private:
  Index rows_, cols_;
  T* row_;
  Index col_;
};

FlatRuns runs_of(TileShape tile) {
  return {tile.first_row(), tile.first_col(), tile.rows(), tile.cols(), tile.array().cols};
}

template <class T>
void copy_shared_runs(Tile<const T> x, Tile<T> y) {
  const FlatRuns from = runs_of(x);
  const FlatRuns to = runs_of(y);
  for (Index t = 0; t < to.count; ++t) {
    for (Index f = std::max<Index>((to.begin(t) - from.first) / from.stride, 0);
         f < from.count && from.begin(f) < to.end(t); ++f) {
      const Index begin = std::max(from.begin(f), to.begin(t));
      const Index end = std::min(from.end(f), to.end(t));
      if (begin >= end) continue;
      RowCursor<const T> source(x, begin);
      RowCursor<T> target(y, begin);
      for (Index k = begin; k < end; ++k) target.next() = source.next();
    }
  }
}

void reshape_part(Tile<const void> x, Tile<void> y) {
  with_any_type(x.type(), [&]<class T>() { copy_shared_runs(x.as<T>(), y.as<T>()); });
}

TILEYARD_KERNEL(reshape_part, .parameters = "X, Y",
                .summary = "Copies the elements that both tiles have when their arrays are read row by row.");

}  // namespace
}  // namespace tileyard
