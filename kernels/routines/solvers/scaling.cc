#include "kernels/routines/solvers/scaling.h"

#include "kernels/routines/conform.h"
#include "kernels/routines/diagonal.h"
#include "kernels/routines/reduce.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/tile/solvers/handles.h"

namespace tileyard {

// Each task runs at its tile of the matrix, so that only pieces of vectors travel.
Array row_sizes(Flow& flow, const Array& a) {
  Array sizes = zero_vector(flow, a.rows(), a.tile_height());
  for_each_tile(a, [&](Index i, Index j) {
    flow.call(CallOptions{.place = a(i, j)}, tile::row_maxima, a(i, j), sizes(i, 0));
  });
  for (Index i = 0; i < sizes.tile_rows(); ++i) flow.call(tile::to_scale, sizes(i, 0));
  return sizes;
}

Array weighted_row_sizes(Flow& flow, const Array& a, const Array& weights) {
  Array sizes = zero_vector(flow, a.rows(), a.tile_height());
  for_each_tile(a, [&](Index i, Index j) {
    flow.call(CallOptions{.place = a(i, j)}, tile::scaled_sums, a(i, j), weights(j, 0), sizes(i, 0), false,
              true);
  });
  for (Index i = 0; i < sizes.tile_rows(); ++i) flow.call(tile::to_scale, sizes(i, 0));
  return sizes;
}

Scaling general_scaling(Flow& flow, const Array& a, const Array& rows) {
  return {.rows = rows, .cols = column_sums(flow, a, rows)};
}

Scaling hermitian_scaling(Flow& flow, const Array& a) {
  const Array magnitudes = flow.invoke("abs", {diagonal(flow, a)}).array();
  const Array roots = copy_as(flow, magnitudes,
                              {.rows = a.rows(), .cols = 1, .tile_height = a.tile_height(), .dimensions = 1});
  for (Index i = 0; i < roots.tile_rows(); ++i) flow.call(tile::to_scale, roots(i, 0), true);
  return {.rows = roots, .cols = roots, .norm = largest_ratio(flow, column_sums(flow, a, roots), roots)};
}

void scale_rows(Flow& flow, const Array& sizes, Scale how, const Array& a) {
  if (sizes.empty()) return;
  for_each_tile(
      a, [&](Index i, Index j) { flow.call(tile::scale_rows, sizes(i, 0), a(i, j), how == Scale::divide); });
}

void copy_scaled(Flow& flow, const Array& sizes, const Array& from, const Array& to) {
  for_each_tile(to,
                [&](Index i, Index j) { flow.call(tile::copy_scaled, sizes(i, 0), from(i, j), to(i, j)); });
}

Array column_sums(Flow& flow, const Array& a, const Array& sizes, Scale how) {
  Array sums = zero_vector(flow, a.cols(), a.tile_width());
  const auto sizes_of = [&](Index i) { return sizes.empty() ? sums(Span{0, 0}, 0) : sizes(i, 0); };
  const bool divide = how == Scale::divide;
  for_each_tile(a, [&](Index i, Index j) {
    const CallOptions here{.place = a(i, j)};
    flow.call(here, tile::scaled_sums, a(i, j), sizes_of(i), sums(j, 0), divide);
    if (a.structure() == Structure::symmetric) {
      flow.call(here, tile::scaled_sums, a(i, j), sizes_of(j), sums(i, 0), divide, true);
    }
  });
  return sums;
}

Array column_norms(Flow& flow, const Array& a) {
  Array norms = zero_vector(flow, a.cols(), a.tile_width());
  for_each_tile(a, [&](Index i, Index j) {
    flow.call(CallOptions{.place = a(i, j)}, tile::column_norms, a(i, j), norms(j, 0));
  });
  return norms;
}

double largest_ratio(Flow& flow, const Array& x, const Array& y) {
  return reduce(flow, x, Fold::max, 1, [&](Index i, Index /*j*/, ty_tile_range out) {
    flow.call(tile::largest_ratio, x(i, 0), y(i, 0), out);
  });
}

}  // namespace tileyard
