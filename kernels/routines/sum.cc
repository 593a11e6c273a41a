#include "kernels/routines/sum.h"

#include <tileyard/arrays/ndarray.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/element.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/reduce.h"
#include "kernels/routines/reshape.h"

namespace tileyard {
namespace {

constinit const Kernel partial_sums("partial_sums");
constinit const Kernel add_sums("add_sums");

// Adds the sums along `axis` of each stored tile to `totals`. With `mirrored`, it adds their conjugates, and
// leaves out the diagonal tiles: that is what the missing half of a symmetric array gives along the other
// axis.
void add_tiles(Flow& flow, const Array& a, int axis, bool absolute, bool mirrored, const Array& totals) {
  const Array parts = per_tile(flow, a, totals.type(), axis == 0 ? a.width(0) : a.height(0), 1);
  for (Index k = 0; k < totals.tile_rows(); ++k) {
    Span span = axis == 0 ? stored_rows(a, k) : stored_cols(a, k);
    if (mirrored) span = axis == 0 ? Span{k + 1, span.end} : Span{span.begin, k};
    for_each_part(span, [&](Span part) {
      for (Index p = part.begin; p < part.end; ++p) {
        const auto [i, j] = axis == 0 ? std::pair(p, k) : std::pair(k, p);
        flow.call(partial_sums, a(i, j), parts(i, j), axis, absolute);
      }
      flow.call(add_sums, axis == 0 ? parts(part, k) : parts(k, part), totals(k, 0), mirrored);
    });
  }
}

Array sum_of_lines(Flow& flow, const Array& a, Index axis) {
  std::vector<Index> shape = a.shape();
  shape[axis] = 1;
  const Array totals = from_lines(flow, sum_along(flow, lines_of(flow, a, axis), 0, false), shape, axis);
  shape.erase(shape.begin() + axis);
  return reshaped(flow, totals, shape);
}

Value sum(Flow& flow, const NdArray& a, const Value& axis) {
  const Index dimensions = a.info().dimensions;
  if (!axis.empty() && (!axis.is_integer() || axis.integer() < -dimensions || axis.integer() >= dimensions)) {
    throw invalid_input("the axis of a sum over ", describe(a), " must be ",
                        a.is_vector() ? "0" : concat(dimensions == 2 ? "0 or " : "0 to ", dimensions - 1));
  }
  if (a.is_vector()) return element(flow, sum_along(flow, a, 0, false), 0, 0);
  if (axis.empty()) return sum(flow, NdArray(sum_along(flow, a, 0, false)), axis);
  const Index along = resolve_axis(a, axis.integer());
  const Array totals =
      dimensions > 2 ? sum_of_lines(flow, a, along) : sum_along(flow, a, static_cast<int>(along), false);
  return is_integer(a.type()) ? totals
                              : conform(flow, totals, a.type(), totals.tile_height(), totals.tile_width());
}

TILEYARD_ROUTINE(sum, .parameters = "A, axis=none",
                 .summary = "The sum of all elements, or a vector of column (axis 0) or row (axis 1) sums.");

}  // namespace

Array sum_along(Flow& flow, const Array& a, int axis, bool absolute) {
  const ElementType wide = promote(a.type(), ElementType::int64);
  Array totals = flow.create({.rows = axis == 0 ? a.cols() : a.rows(),
                              .cols = 1,
                              .type = absolute ? ElementType::float64 : wide,
                              .tile_height = axis == 0 ? a.tile_width() : a.tile_height(),
                              .dimensions = 1});
  set_all(flow, totals);
  if (a.rows() == 0 || a.cols() == 0) return totals;
  add_tiles(flow, a, axis, absolute, false, totals);
  if (a.structure() == Structure::symmetric) add_tiles(flow, a, 1 - axis, absolute, true, totals);
  return totals;
}

}  // namespace tileyard
