// Where a tile's elements lie when its whole array is read row by row.
#pragma once

#include <tileyard/types.h>

namespace tileyard {

// Runs of neighbouring positions: one for each row of the tile, or one in all if it is as wide as the array.
struct FlatRuns {
  FlatRuns(Index row, Index col, Index rows, Index cols, Index array_cols)
      : first(row * array_cols + col),
        length(cols == array_cols ? rows * cols : cols),
        stride(cols == array_cols ? length : array_cols),
        count(cols == array_cols ? 1 : rows) {}

  Index begin(Index run) const { return first + run * stride; }
  Index end(Index run) const { return begin(run) + length; }

  Index first, length, stride, count;
};

}  // namespace tileyard
