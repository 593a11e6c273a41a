// A band, and its reduction to two diagonals by chasing bulges.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/solvers/bands/band_shape.h"

namespace tileyard {

// The product Q of the chase's reflectors on one side.
class SweepReflectors {
 public:
  SweepReflectors() = default;
  SweepReflectors(Flow& flow, const BandShape& shape, ElementType type, Index tile);

  // The tile for task kI of the group that begins with this sweep. If it is empty, none.
  RunningTiles tile_for(Index sweep, const Array& any) const;
  // Z = Q Z, which uses the reflectors up. Z has that tile height.
  void multiply(Flow& flow, const Array& z);

 private:
  Index first_task(Index batch) const { return shape_.slot(batch * size_, 0) / shape_.group; }

  BandShape shape_{};
  Index size_ = 1;
  std::vector<Array> batches_;  // of `size_` sweeps each
};

// The routine's flow owns it.
class Band {
 public:
  // It starts as zeros, in the type of `like`. The width is a multiple of 4 that divides the tile size of
  // that.
  Band(Flow& flow, const Array& like, Index order, Index width, bool general);

  const BandShape& shape() const { return shape_; }
  // As in the kernel put_in_band.
  void put(ty_tile_range square, Index from, Index row, Index col, bool adjoint = false);
  // The band becomes  of_rows L of_columnsᴴ,  with a real L. Either may be empty. Gives L's merge::Lines, in
  // tiles of this many.
  Array chase(const SweepReflectors& of_rows, const SweepReflectors& of_columns, Index tile);
  // For a general band, after the chase: the rows' Q lacks a phase in its first column. This multiplies by
  // it.
  void turn_first_row(const Array& z) const;

 private:
  Flow* flow_;
  BandShape shape_;
  Array tiles_;
};

}  // namespace tileyard
