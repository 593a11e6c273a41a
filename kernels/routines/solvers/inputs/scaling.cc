#include "kernels/routines/solvers/inputs/scaling.h"

#include <array>
#include <cmath>
#include <limits>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/diagonal.h"
#include "kernels/routines/basics/lanes.h"
#include "kernels/routines/basics/reduce.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/elementwise/handles.h"

namespace tileyard {
namespace {

Region region_of(Structure structure) {
  if (structure == Structure::full) return Region::whole;
  if (structure == Structure::symmetric) return Region::hermitian;
  return structure == Structure::lower ? Region::lower : Region::upper;
}

// Each task runs at its tile of the matrix, so that only pieces of vectors travel.
Loop at_each_tile(const MatrixView& a) {
  Loop loop = stored_tiles(a.array);
  loop.place = a.array(kI, kJ);
  const bool upper = a.region == Region::upper || a.region == Region::unit_upper;
  if (a.region != Region::whole) (upper ? loop.most_gap : loop.least_gap) = 0;
  return loop;
}

// Tile `k` of a vector, or no tile if it is empty.
RunningTiles tile_or_none(const Array& vector, Running k, const Array& any) {
  return vector.empty() ? any(Span{0, 0}, 0) : vector(k, 0);
}

}  // namespace

MatrixView::MatrixView(const Array& a) : MatrixView(a, region_of(a.structure())) {}

Array row_maxima(Flow& flow, const MatrixView& a) {
  Array sizes = zero_vector(flow, a.array.rows(), a.array.tile_height());
  flow.call_each(at_each_tile(a), tile::row_maxima, a.array(kI, kJ), sizes(kI, 0), a.region);
  return sizes;
}

Array row_sizes(Flow& flow, const MatrixView& a) { return rounded(flow, row_maxima(flow, a)); }

Array rounded(Flow& flow, Array sizes) {
  for (Index i = 0; i < sizes.tile_rows(); ++i) flow.call(tile::to_scale, sizes(i, 0));
  return sizes;
}

Scaling general_scaling(Flow& flow, const MatrixView& a, const Array& rows) {
  return {.rows = rows, .cols = column_sums(flow, a, rows)};
}

// Rows of size 1 leave half of the exponents unused. If a column needs those, all rows rise to the largest.
Scaling general_scaling(Flow& flow, const MatrixView& a) {
  Scaling scaling = general_scaling(flow, a, row_sizes(flow, a));
  const Limits columns = limits_of(flow, scaling.cols);
  if (std::isinf(columns.largest)) return {scaling.rows, scaling.cols, HUGE_VAL};
  const SafeRange safe = safe_range(a.array.type());
  if (columns.smallest >= safe.low) return scaling;
  const Limits rows = limits_of(flow, scaling.rows);
  const double lift =
      std::min({rows.largest, safe.high / safe.step, rows.smallest / std::numeric_limits<double>::min()});
  if (lift <= 1) return scaling;
  scale_columns(flow, {}, Scale::divide, scaling.rows, std::ilogb(lift));
  return general_scaling(flow, a, scaling.rows);
}

Scaling hermitian_scaling(Flow& flow, const Array& a) {
  const Array magnitudes = flow.invoke("abs", {diagonal(flow, a)}).array();
  const Array roots = copy_as(flow, magnitudes,
                              {.rows = a.rows(), .cols = 1, .tile_height = a.tile_height(), .dimensions = 1});
  for (Index i = 0; i < roots.tile_rows(); ++i) flow.call(tile::to_scale, roots(i, 0), true);
  const Array sums = column_sums(flow, {a, Region::hermitian}, roots);
  return {.rows = roots, .cols = roots, .norm = largest_ratio(flow, sums, roots)};
}

void scale_rows(Flow& flow, const Array& sizes, Scale how, const Array& a) {
  if (sizes.empty()) return;
  flow.call_each(stored_tiles(a), tile::scale_rows, sizes(kI, 0), a(kI, kJ), how == Scale::divide);
}

void scale_columns(Flow& flow, const Array& sizes, Scale how, const MatrixView& a, Index shift) {
  if (sizes.empty() && shift == 0) return;
  flow.call_each(at_each_tile(a), tile::scale_columns, tile_or_none(sizes, kJ, a.array), a.array(kI, kJ),
                 how == Scale::divide, shift, a.region);
}

void copy_scaled(Flow& flow, const Array& sizes, const Array& from, const Array& to) {
  flow.call_each(stored_tiles(to), tile::copy_scaled, sizes(kI, 0), from(kI, kJ), to(kI, kJ));
}

Array column_sums(Flow& flow, const MatrixView& a, const Array& sizes, Scale how) {
  Array sums = zero_vector(flow, a.array.cols(), a.array.tile_width());
  const auto add = [&](const Loop& loop, Running weighted, RunningTiles to, bool across) {
    flow.call_each(loop, tile::scaled_sums, a.array(kI, kJ), tile_or_none(sizes, weighted, sums), to,
                   how == Scale::divide, across, a.region);
  };
  Loop loop = at_each_tile(a);
  if (a.region == Region::hermitian) add(loop, kJ, sums(kI, 0), true);
  constexpr Index kLongestChain = 64;
  if (a.array.tile_rows() <= kLongestChain) {
    add(loop, kI, sums(kJ, 0), false);
    return sums;
  }
  const Index count = lane_count(a.array.tile_rows());
  const Array lanes =
      flow.create({.rows = sums.rows(), .cols = count, .tile_height = sums.tile_height(), .tile_width = 1});
  set_all(flow, lanes);
  for_each_round(all_rows(a.array), count, [&](Span part, Index shift, bool /*fresh*/) {
    loop.i = part;
    add(loop, kI, lanes(kJ, kI - shift), false);
  });
  flow.call_each({.i = {0, count}, .j = all_rows(sums)}, tile::axpy, lanes(kJ, kI), sums(kJ, 0));
  return sums;
}

Array weighted_row_sums(Flow& flow, const MatrixView& a, Trans trans, const Array& weights) {
  if (trans != Trans::n || a.region == Region::hermitian)
    return column_sums(flow, a, weights, Scale::multiply);
  Array sums = zero_vector(flow, a.array.rows(), a.array.tile_height());
  flow.call_each(at_each_tile(a), tile::scaled_sums, a.array(kI, kJ), weights(kJ, 0), sums(kI, 0), false,
                 true, a.region);
  return sums;
}

Array column_norms(Flow& flow, const Array& a) {
  Array norms = zero_vector(flow, a.cols(), a.tile_width());
  flow.call_each(at_each_tile(a), tile::column_norms, a(kI, kJ), norms(kJ, 0));
  return norms;
}

double largest_ratio(Flow& flow, const Array& x, const Array& y) {
  return reduce(flow, x, Fold::max, 1, [&](const Loop& loop, RunningTiles out) {
    flow.call_each(loop, tile::largest_ratio, x(kI, 0), y(kI, 0), out);
  });
}

Limits limits_of(Flow& flow, const Array& sizes) {
  if (sizes.rows() == 0) return {};
  const Array found = flow.create({.rows = 2, .cols = 1, .tile_height = 2});
  flow.call(tile::size_limits, sizes(all_rows(sizes), 0), found(0, 0));
  std::array<double, 2> limits{1, 1};
  flow.read<double>(found, 0, 0, limits);
  return {limits[0], limits[1]};
}

}  // namespace tileyard
