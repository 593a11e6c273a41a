#include <tileyard/arrays/ndarray.h>

#include "kernels/command.h"
#include "kernels/routines/arrays/sample_sort.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/reshape.h"

namespace tileyard {
namespace {

constinit const Kernel sort_columns("sort_columns");
constinit const Kernel sort_long_columns("sort_long_columns");

// Each line goes whole into a tile.
Array sort_each(Flow& flow, const Array& lines, bool indices) {
  constexpr Index kTileElements = Index{1} << 16;
  constexpr Index kLongestOnTheHeap = Index{1} << 20;
  const Index length = std::max<Index>(lines.rows(), 1);
  ArraySpec spec{.rows = lines.rows(),
                 .cols = lines.cols(),
                 .type = lines.type(),
                 .tile_height = length,
                 .tile_width = std::max<Index>(kTileElements / length, 1)};
  const Array x = conform(flow, lines, spec);
  if (indices) spec.type = ElementType::int64;
  Array y = flow.create(spec);
  if (length <= kLongestOnTheHeap) {
    for_each_tile(y, [&](Index i, Index j) { flow.call(sort_columns, x(i, j), y(i, j), indices); });
    return y;
  }
  spec.type = indices ? ElementType::complex128 : lines.type();  // for its size
  const Array keys = flow.create(spec);
  for_each_tile(
      y, [&](Index i, Index j) { flow.call(sort_long_columns, x(i, j), y(i, j), keys(i, j), indices); });
  return y;
}

Array sort_along(Flow& flow, const Array& a, Index axis, bool indices) {
  if (is_complex(a.type())) {
    throw invalid_input(a.name(), " holds ", name_of(a.type()),
                        ", but only integers and floats can be sorted: take real, imag or abs first");
  }
  if (is_narrow(a.type())) {
    const Array sorted = sort_along(flow, widened(flow, a), axis, indices);
    return indices ? sorted : conform(flow, sorted, a.type(), sorted.tile_height(), sorted.tile_width());
  }
  const std::vector<Index> shape = a.shape();
  if (shape[axis] == a.rows() * a.cols())
    return reshaped(flow, sample_sort(flow, reshaped(flow, a, {shape[axis]}), indices), shape);
  return from_lines(flow, sort_each(flow, lines_of(flow, a, axis), indices), shape, axis);
}

Array sort(Flow& flow, const NdArray& a, Index axis) {
  return sort_along(flow, a, resolve_axis(a, axis), false);
}

Array argsort(Flow& flow, const NdArray& a, Index axis) {
  return sort_along(flow, a, resolve_axis(a, axis), true);
}

TILEYARD_ROUTINE(sort, .parameters = "A, axis=-1",
                 .summary = "A in ascending order along an axis, NaN last.");
TILEYARD_COMMAND(sort, .topic = RoutineCommand::Topic::arrays,
                 .parameters = {{"A", "The array."},
                                {"axis", "Along this axis, counted from 0, or back from -1."}},
                 .result = "B", .examples = {"keys.npy -o sorted.npy", "@A --axis 0 -o @B"});
TILEYARD_ROUTINE(argsort, .parameters = "A, axis=-1",
                 .summary = "The indices that sort A along an axis. Equal elements keep their order.");
TILEYARD_COMMAND(argsort, .topic = RoutineCommand::Topic::arrays,
                 .parameters = {{"A", "The array."},
                                {"axis", "Along this axis, counted from 0, or back from -1."}},
                 .result = "B", .examples = {"keys.npy -o order.npy"});

}  // namespace
}  // namespace tileyard
