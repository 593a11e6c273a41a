#include "kernels/routines/solvers/factors/permutation.h"

#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {
namespace {

// Of each tile column, and the batches in which all tile columns take their turn.
constexpr Index kStrips = 16;
constexpr Index kBatches = 16;

// One agent must see a whole column. So unless the tile columns are narrow, or lie with one agent each, they
// are cut into strips that all agents share. With `below`, column j begins at tile row j + 1.
void permute_columns(Flow& flow, const Array& pivots, const Array& x, Index columns, bool below,
                     bool reverse) {
  const auto rows_of = [&](Index j, const Array& a) { return Span{below ? j + 1 : 0, a.tile_rows()}; };
  if (columns <= 0 || x.width(0) <= kStrips || flow.remember(x.info().grid_rows) == 1) {
    for (Index j = 0; j < columns; ++j)
      flow.call(tile::laswp, pivots(rows_of(j, pivots), 0), x(rows_of(j, x), j), reverse);
    return;
  }
  const Index batch = (columns + kBatches - 1) / kBatches, width = (x.width(0) + kStrips - 1) / kStrips;
  const Array strips = flow.create({.rows = x.rows(),
                                    .cols = batch * kStrips * width,
                                    .type = x.type(),
                                    .tile_height = x.tile_height(),
                                    .tile_width = width,
                                    .distribution = Distribution::column_cyclic});
  for (Index first = 0; first < columns; first += batch) {
    const Span part{first, std::min(first + batch, columns)};
    const auto strip = [&](Running s, Index j) { return s + (j - first) * kStrips; };
    for (Index j = part.begin; j < part.end; ++j) {
      flow.call_each({.i = {0, kStrips}, .j = rows_of(j, x), .place = x(kJ, j)}, tile::cut_strip, x(kJ, j),
                     strips(kJ, strip(kI, j)), kStrips);
    }
    for (Index j = part.begin; j < part.end; ++j) {
      flow.call_each({.i = {0, kStrips}}, tile::laswp, pivots(rows_of(j, pivots), 0),
                     strips(rows_of(j, x), strip(kI, j)), reverse);
    }
    for (Index j = part.begin; j < part.end; ++j) {
      flow.call_each({.i = {0, kStrips}, .j = rows_of(j, x)}, tile::paste_strip, strips(kJ, strip(kI, j)),
                     x(kJ, j), kStrips);
    }
  }
}

}  // namespace

void permute(Flow& flow, const Array& pivots, const Array& x, bool reverse) {
  permute_columns(flow, pivots, x, x.tile_cols(), false, reverse);
}

void permute_multipliers(Flow& flow, const Array& pivots, const Array& lu) {
  permute_columns(flow, pivots, lu, pivots.tile_rows() - 1, true, false);
}

}  // namespace tileyard
