#include <tileyard/arrays/ndarray.h>

#include "kernels/command.h"
#include "kernels/routines/arrays/partials.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/reshape.h"

namespace tileyard {
namespace {

constinit const Kernel running_sums("running_sums");
constinit const Kernel partial_sums("partial_sums");

// Each tile starts from the totals of the one above. Floats must be added in order to round as NumPy's do, so
// a column of tiles is a chain. Integer totals are found first, and only adding those up is one.
Array sums_down(Flow& flow, const Array& x) {
  const bool exact = is_integer(x.type());
  ArraySpec spec = x.spec();
  if (exact) spec.type = ElementType::int64;
  Array y = flow.create(spec);
  const Array totals = per_tile(flow, x, spec.type, x.width(0), 1);
  for (Index i = 0; i < x.tile_rows(); ++i) {
    const Span above{std::max<Index>(i - 1, 0), i};
    for (Index j = 0; j < x.tile_cols(); ++j) {
      if (exact) {
        flow.call({.priority = 1}, partial_sums, x(i, j), totals(i, j), 0);
        flow.call({.priority = 2}, add_sums, totals(above, j), totals(i, j));
      }
      flow.call(running_sums, x(i, j), totals(above, j), y(i, j), totals(Span{i, exact ? i : i + 1}, j));
    }
  }
  return y;
}

Array cumsum(Flow& flow, const NdArray& given, const Value& axis) {
  const Array a = widened(flow, given);
  if (axis.empty()) return sums_down(flow, reshaped(flow, a, {a.rows() * a.cols()}));
  const Index along = resolve_axis(a, axis.integer());
  return from_lines(flow, sums_down(flow, lines_of(flow, a, along)), a.shape(), along);
}

TILEYARD_ROUTINE(cumsum, .parameters = "A, axis=none",
                 .summary = "Running sums along an axis, or through all elements in C order.");
TILEYARD_COMMAND(
    cumsum, .topic = RoutineCommand::Topic::arrays,
    .parameters = {{"A", "The array."},
                   {"axis", "Along this axis, counted from 0. Default: through all elements, row by row."}},
    .result = "B", .examples = {"steps.npy -o walk.npy"});

}  // namespace
}  // namespace tileyard
