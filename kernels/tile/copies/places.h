// What the kernel `locate` makes of a tile of indices.
#pragma once

#include <tileyard/types.h>

namespace tileyard {

// The tiles of an indexed matrix. They are numbered down the columns, and its elements along the rows.
struct Tiling {
  Index tile_rows() const { return (rows + height - 1) / height; }
  Index tiles() const { return tile_rows() * ((cols + width - 1) / width); }

  Index rows, cols, height, width;
};

// The columns of an int64 tile with a row for each index. The rows are sorted by tile, and keep their order
// within one.
struct Places {
  static constexpr Index kTile = 0;
  static constexpr Index kOffset = 1;    // within that tile
  static constexpr Index kPosition = 2;  // of the index in its own tile
  static constexpr Index kTiles = 3;     // each tile that is reached, once, and then kNoMore
  static constexpr Index kColumns = 4;
  static constexpr Index kNoMore = -1;
};

}  // namespace tileyard
