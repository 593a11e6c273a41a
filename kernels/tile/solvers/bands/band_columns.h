// The band as two neighbouring tiles hold it.
#pragma once

#include <array>

#include "kernels/tile/shapes/block.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/bands/band_shape.h"

namespace tileyard {

// Its shape is data, so a caller other than the routines may pass anything.
inline void require_valid(const BandShape& shape) {
  constexpr Index kLargest = Index{1} << 31;
  require_fit(shape.order > 0 && shape.order < kLargest && shape.group > 0 && shape.width >= shape.group &&
              shape.width < kLargest && shape.width % shape.group == 0);
}
inline void require_band_tile(const BandShape& shape, const TileShape& tile) {
  require_valid(shape);
  require_fit(tile.rows() == shape.depth() && tile.array().tile_height == shape.depth() &&
              tile.cols() == shape.tile_cols());
}

// The first of the matrix's columns in a tile of the band.
inline Index first_column(const BandShape& shape, const TileShape& tile) {
  return (tile.first_row() / shape.depth() - 1) * shape.chunk();
}

// The rows and columns of the matrix from (i, j) on, which must lie in the tile.
template <class T>
Block<T> band_block(const BandShape& shape, Tile<T> tile, Index i, Index j, Index rows, Index cols) {
  return {&tile(shape.above() + i - j, j - first_column(shape, tile)), rows, cols, shape.depth() - 1};
}

}  // namespace tileyard
