#include "kernels/routines/basics/conform.h"

#include "kernels/routines/basics/copy_order.h"
#include "kernels/tile/copies/progression.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel copy_part("copy_part");

// The source tiles, along one direction, that hold the terms of `selected` for the indices in `targets`.
std::vector<Index> source_tiles(Progression selected, Interval targets, Index tile_size) {
  std::vector<Index> tiles;
  for (Index k = targets.begin; k < targets.end;) {
    const Index tile = selected[k] / tile_size;
    tiles.push_back(tile);
    k = selected.within({tile * tile_size, (tile + 1) * tile_size}, targets).end;
  }
  return tiles;
}

bool same_cuts(Index extent, Index tile, Index wanted) {
  return wanted == 0 || std::min(tile, extent) == std::min(wanted, extent);
}

// For a selection from the corner, if each tile of the target lies within the source's of the same place.
void assign_tile_by_tile(Flow& flow, const Array& from, const Array& to, Trans trans) {
  const bool transposed = trans != Trans::n, conjugated = trans == Trans::c;
  Loop stored = stored_tiles(to), missing = stored;
  if (from.structure() != Structure::full) {
    const bool above = (from.structure() == Structure::upper) != transposed;
    (above ? stored.most_gap : stored.least_gap) = 0;
    (above ? missing.least_gap : missing.most_gap) = above ? 1 : -1;
  }
  flow.call_each(stored, copy_part, transposed ? from(kJ, kI) : from(kI, kJ), to(kI, kJ), 0, 0, 1, 1,
                 transposed, conjugated, false);
  if (from.structure() == Structure::symmetric) {
    flow.call_each(missing, copy_part, transposed ? from(kI, kJ) : from(kJ, kI), to(kI, kJ), 0, 0, 1, 1,
                   !transposed, conjugated, true);
  } else if (from.structure() != Structure::full) {
    flow.call_each(missing, tile::laset, to(kI, kJ));
  }
}

}  // namespace

void assign(Flow& flow, const Array& from, const Array& to, const Selection& selection) {
  const bool transposed = selection.trans != Trans::n;
  const bool conjugated = selection.trans == Trans::c;
  const bool mirrors = from.structure() == Structure::symmetric;
  const Progression row_of{selection.row, to.rows() > 1 ? selection.row_step : 1};
  const Progression col_of{selection.col, to.cols() > 1 ? selection.col_step : 1};
  if (row_of.start == 0 && col_of.start == 0 && row_of.step == 1 && col_of.step == 1 &&
      same_cuts(to.rows(), to.tile_height(), transposed ? from.tile_width() : from.tile_height()) &&
      same_cuts(to.cols(), to.tile_width(), transposed ? from.tile_height() : from.tile_width()))
    return assign_tile_by_tile(flow, from, to, selection.trans);
  CopyOrder order(flow, tile_bytes_of(to), [&](const CopyOrder::Pair& pair) {
    const auto [i, j, p, q] = pair;
    const bool mirrored = !from.stores(p, q);
    flow.call(copy_part, mirrored ? from(q, p) : from(p, q), to(i, j), row_of.start, col_of.start,
              row_of.step, col_of.step, transposed != mirrored, conjugated, mirrored);
  });
  std::vector<std::pair<Index, Index>> sources;
  for_each_tile(to, [&](Index i, Index j) {
    const Interval rows{i * to.tile_height(), i * to.tile_height() + to.height(i)};
    const Interval cols{j * to.tile_width(), j * to.tile_width() + to.width(j)};
    sources.clear();
    for (const Index q : source_tiles(col_of, cols, transposed ? from.tile_height() : from.tile_width())) {
      for (const Index p : source_tiles(row_of, rows, transposed ? from.tile_width() : from.tile_height())) {
        sources.emplace_back(transposed ? q : p, transposed ? p : q);
      }
    }
    const auto is_zero = [&](const auto& source) {
      return !mirrors && !from.stores(source.first, source.second);
    };
    if (std::ranges::any_of(sources, is_zero)) flow.call(tile::laset, to(i, j));
    for (const auto& source : sources) {
      if (!is_zero(source)) order.add({i, j, source.first, source.second});
    }
  });
  order.flush();
}

Array copy_as(Flow& flow, const Array& a, const ArraySpec& spec) {
  Array copy = flow.create(spec);
  assign(flow, a, copy);
  return copy;
}

Array copy_transposed(Flow& flow, const Array& a, Trans trans, std::int32_t dimensions) {
  ArraySpec spec = a.spec();
  std::swap(spec.rows, spec.cols);
  std::swap(spec.tile_height, spec.tile_width);
  spec.grid_rows = spec.grid_cols = 0;
  spec.dimensions = dimensions;
  if (a.structure() == Structure::lower) spec.structure = Structure::upper;
  if (a.structure() == Structure::upper) spec.structure = Structure::lower;
  if (dimensions == 1) spec.structure = Structure::full;
  Array copy = flow.create(spec);
  assign(flow, a, copy, {.trans = trans});
  return copy;
}

bool suits(const Array& a, const ArraySpec& spec) {
  return a.type() == spec.type && a.structure() == spec.structure && a.distribution() == spec.distribution &&
         same_cuts(a.rows(), a.tile_height(), spec.tile_height) &&
         same_cuts(a.cols(), a.tile_width(), spec.tile_width);
}

Array conform(Flow& flow, const Array& a, const ArraySpec& spec) {
  return suits(a, spec) ? a : copy_as(flow, a, spec);
}

Array conform(Flow& flow, const Array& a, ElementType type, Index tile_height, Index tile_width) {
  ArraySpec spec = a.spec();
  spec.type = type;
  spec.tile_height = tile_height;
  spec.tile_width = tile_width;
  if (suits(a, spec)) return a;
  if (tile_height != tile_width) spec.structure = Structure::full;
  return copy_as(flow, a, spec);
}

Array widened(Flow& flow, const Array& a) {
  return is_narrow(a.type()) ? conform(flow, a, ElementType::int32, a.tile_height(), a.tile_width()) : a;
}

ArraySpec square_tiled(const Array& a) {
  ArraySpec spec = a.spec();
  spec.type = floating(a.type());
  spec.tile_height = spec.tile_width = std::min(a.tile_height(), a.tile_width());
  // Slabs of whole rows or columns would become far too many tiles.
  constexpr Index kFewestRows = 256;
  const Index longer = std::max(a.tile_height(), a.tile_width());
  if (spec.tile_height < kFewestRows && longer > kFewestRows)
    spec.tile_height = spec.tile_width = kFewestRows;
  return spec;
}

Array per_tile(Flow& flow, const Array& a, ElementType type, Index height, Index width) {
  ArraySpec spec = a.spec();
  spec.type = type;
  spec.rows = a.tile_rows() * height;
  spec.cols = a.tile_cols() * width;
  spec.tile_height = std::max<Index>(height, 1);
  spec.tile_width = std::max<Index>(width, 1);
  spec.structure = Structure::full;
  spec.dimensions = 2;
  return flow.create(spec);
}

Span stored_rows(const Array& a, Index j) {
  if (a.structure() == Structure::full) return {0, a.tile_rows()};
  if (a.structure() == Structure::upper) return {0, std::min(j + 1, a.tile_rows())};
  return {std::min(j, a.tile_rows()), a.tile_rows()};
}

Span stored_cols(const Array& a, Index i) {
  if (a.structure() == Structure::full) return {0, a.tile_cols()};
  if (a.structure() == Structure::upper) return {std::min(i, a.tile_cols()), a.tile_cols()};
  return {0, std::min(i + 1, a.tile_cols())};
}

Loop stored_tiles(const Array& a) {
  Loop loop{{0, a.tile_rows()}, {0, a.tile_cols()}};
  if (a.structure() != Structure::full)
    (a.structure() == Structure::upper ? loop.most_gap : loop.least_gap) = 0;
  return loop;
}

void set_all(Flow& flow, const Array& a, Complex others, Complex diagonal) {
  flow.call_each(stored_tiles(a), tile::laset, a(kI, kJ), others, diagonal);
}

}  // namespace tileyard
