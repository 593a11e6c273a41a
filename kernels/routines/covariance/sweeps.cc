#include "kernels/routines/covariance/sweeps.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/look_ahead.h"
#include "kernels/tile/low_rank/handles.h"
#include "kernels/tile/low_rank/tally.h"

namespace tileyard::compressed {
namespace {

// A strip has every row, so that one task can permute it, and is about as large as four dense tiles. Sides
// have tiles of the same width.
Index strip_width(const Points& points) {
  const Index side = std::max<Index>(points.tile(), 256);
  return std::clamp<Index>(4 * side * side / points.count(), low_rank::kProbes, 256);
}

ArraySpec side_spec(const Points& points, Index cols, ElementType type, Index width) {
  return {.rows = points.count(),
          .cols = cols,
          .type = type,
          .tile_height = points.tile(),
          .tile_width = width,
          .distribution = Distribution::row_cyclic};
}

Array permuted(Flow& flow, const Points& points, const Array& a, ElementType type, bool inverse) {
  const ArraySpec spec{.rows = a.rows(),
                       .cols = a.cols(),
                       .type = type,
                       .tile_height = a.rows(),
                       .tile_width = strip_width(points),
                       .distribution = Distribution::column_cyclic};
  const Array from = copy_as(flow, a, spec);
  Array to = flow.create(spec);
  flow.call_each({.j = {0, to.tile_cols()}}, tile::permute_rows, points.order(0, 0), from(0, kJ), to(0, kJ),
                 inverse);
  return to;
}

// For each i in `targets`:  Y_i += alpha op(A)_ik X_k.
void add_products(Flow& flow, const Array& a, Trans trans, Index k, Span targets, const Array& x,
                  const Array& y, double alpha, Index priority = 0) {
  flow.call_each({.i = {0, x.tile_cols()}, .j = targets, .priority = priority}, tile::compressed_gemm,
                 trans == Trans::n ? a(kJ, k) : a(k, kJ), x(k, kI), y(kJ, kI), alpha, trans);
}

void substitute(Flow& flow, const Array& l, Trans trans, const Array& x) {
  const Index n = l.tile_rows();
  const auto row = [&](Index step) { return trans == Trans::n ? step : n - 1 - step; };
  eliminate(
      n, {0, n},
      [&](Index step) {
        flow.call_each({.i = {0, x.tile_cols()}, .priority = 2}, tile::compressed_substitute,
                       l(row(step), row(step)), x(row(step), kI), trans);
      },
      [&](Index step, Span later, bool urgent) {
        add_products(flow, l, trans, row(step),
                     trans == Trans::n ? later : Span{n - later.end, n - later.begin}, x, x, -1,
                     urgent ? 1 : 0);
      });
}

}  // namespace

Array new_side(Flow& flow, const Points& points, Index cols, ElementType type) {
  return flow.create(side_spec(points, cols, type, strip_width(points)));
}

Array side_from(Flow& flow, const Points& points, const Array& b, ElementType type) {
  return copy_as(flow, permuted(flow, points, b, type, false),
                 side_spec(points, b.cols(), type, strip_width(points)));
}

Array from_side(Flow& flow, const Points& points, const Array& x, const ArraySpec& spec) {
  return copy_as(flow, permuted(flow, points, x, x.type(), true), spec);
}

Array multiply(Flow& flow, const Matrix& a, Trans trans, const Array& x) {
  const bool plain = trans == Trans::n, mirrored = a.symmetric && !a.is_factor;
  Array y = flow.create(side_spec(plain ? a.rows : a.cols, x.cols(), x.type(), x.tile_width()));
  set_all(flow, y);
  for (Index k = 0; k < x.tile_rows(); ++k) {
    if (plain || mirrored) add_products(flow, a.tiles, Trans::n, k, stored_rows(a.tiles, k), x, y, 1);
    if (!plain || mirrored)
      add_products(flow, a.tiles, Trans::t, k, mirrored ? Span{0, k} : stored_cols(a.tiles, k), x, y, 1);
  }
  return y;
}

void solve_in_place(Flow& flow, const Matrix& l, const Array& x) {
  substitute(flow, l.tiles, Trans::n, x);
  substitute(flow, l.tiles, Trans::t, x);
}

}  // namespace tileyard::compressed
