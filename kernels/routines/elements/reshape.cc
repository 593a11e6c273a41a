#include "kernels/routines/elements/reshape.h"

#include <tileyard/arrays/ndarray.h>

#include <numeric>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/copy_order.h"
#include "kernels/tile/copies/flat_runs.h"

namespace tileyard {
namespace {

constinit const Kernel reshape_part("reshape_part");

using TilePlaces = std::vector<std::pair<Index, Index>>;

// The tiles of `a` that hold any of these positions.
TilePlaces tiles_holding(const Array& a, const FlatRuns& runs) {
  TilePlaces tiles;
  const auto add = [&](Index top, Index bottom, Index left, Index right) {
    for (Index i = top / a.tile_height(); top <= bottom && i <= bottom / a.tile_height(); ++i) {
      for (Index j = left / a.tile_width(); j <= right / a.tile_width(); ++j) tiles.emplace_back(i, j);
    }
  };
  const Index cols = a.cols();
  for (Index run = 0; run < runs.count; ++run) {
    const Index first = runs.begin(run);
    const Index last = runs.end(run) - 1;
    const Index top = first / cols;
    const Index bottom = last / cols;
    add(top, top, first % cols, top == bottom ? last % cols : cols - 1);
    add(top + 1, bottom - 1, 0, cols - 1);
    if (bottom > top) add(bottom, bottom, 0, last % cols);
  }
  std::ranges::sort(tiles);
  tiles.erase(std::ranges::unique(tiles).begin(), tiles.end());
  return tiles;
}

Array copy_reshaped(Flow& flow, const Array& a, const ArraySpec& spec) {
  ArraySpec full = a.spec();
  full.structure = Structure::full;
  const Array from = conform(flow, a, full);
  Array to = flow.create(spec);
  CopyOrder order(flow, tile_bytes_of(to), [&](const CopyOrder::Pair& pair) {
    flow.call(reshape_part, from(pair.source_row, pair.source_col), to(pair.target_row, pair.target_col));
  });
  for_each_tile(to, [&](Index i, Index j) {
    const FlatRuns runs(i * to.tile_height(), j * to.tile_width(), to.height(i), to.width(j), to.cols());
    for (const auto& [p, q] : tiles_holding(from, runs)) order.add({i, j, p, q});
  });
  order.flush();
  return to;
}

// Whatever its number of dimensions, an array will do that is a view over this matrix.
Array over_matrix(Flow& flow, const Array& a, Index rows, Index cols) {
  if (a.rows() == rows && a.cols() == cols && a.structure() == Structure::full) return a;
  return reshaped(flow, a, {rows, cols});
}

// The extents before an axis, of it, and after it.
struct AxisSplit {
  AxisSplit(const std::vector<Index>& shape, Index axis)
      : before(std::reduce(shape.begin(), shape.begin() + axis, Index{1}, std::multiplies<>())),
        length(shape[axis]),
        after(std::reduce(shape.begin() + axis + 1, shape.end(), Index{1}, std::multiplies<>())) {}

  Index before, length, after;
};

// Replaces a -1 by the extent that makes up the elements of `a`.
void complete_shape(const Array& a, std::vector<Index>& shape) {
  const Index size = a.rows() * a.cols();
  const auto open = std::ranges::find(shape, -1);
  Index known = 1;
  bool sound = true;
  for (auto extent = shape.begin(); extent != shape.end(); ++extent) {
    if (extent != open) sound = sound && *extent >= 0 && !__builtin_mul_overflow(known, *extent, &known);
  }
  if (!sound || (open == shape.end() ? known != size : known == 0 || size % known != 0)) {
    throw invalid_input(describe(a), " cannot take the shape ", shape_text(shape), ": it has ", size,
                        " elements");
  }
  if (open != shape.end()) *open = size / known;
}

Array reshape(Flow& flow, const NdArray& a, Index n0, const Value& n1, const Value& n2, const Value& n3,
              const Value& n4, const Value& n5, Index tile) {
  std::vector<Index> shape{n0};
  for (const Value* extent : {&n1, &n2, &n3, &n4, &n5}) {
    if (!extent->empty()) shape.push_back(whole_number(*extent));
  }
  complete_shape(a, shape);
  ArraySpec spec = spec_of(shape, a.type());
  spec.tile_height = tile;
  return copy_reshaped(flow, a, spec);
}

TILEYARD_ROUTINE(reshape, .parameters = "A, n0, n1=none, n2=none, n3=none, n4=none, n5=none, tile=0",
                 .summary = "A copy in another shape, with the elements in C order. One extent may be -1.");
TILEYARD_COMMAND(reshape, .topic = RoutineCommand::Topic::arrays,
                 .parameters = {{"A", "The array."},
                                {"n0", "The first extent of the new shape."},
                                {"n1", "The second."},
                                {"n2", "The third."},
                                {"n3", "The fourth."},
                                {"n4", "The fifth."},
                                {"n5", "The sixth."}},
                 .positional = 7, .result = "B", .examples = {"x.npy 64 64 64 -o cube.npy"});

}  // namespace

Array reshaped(Flow& flow, const Array& a, const std::vector<Index>& shape) {
  if (a.shape() == shape && a.structure() == Structure::full) return a;
  return copy_reshaped(flow, a, spec_of(shape, a.type()));
}

// Transposing (before) x (length, after) gives (length, after) x (before), which starts with the axis.
Array lines_of(Flow& flow, const Array& a, Index axis) {
  const auto [before, length, after] = AxisSplit(a.shape(), axis);
  const Array turned =
      before == 1 ? a : copy_transposed(flow, over_matrix(flow, a, before, length * after), Trans::t);
  return over_matrix(flow, turned, length, after * before);
}

Array from_lines(Flow& flow, const Array& lines, const std::vector<Index>& shape, Index axis) {
  const auto [before, length, after] = AxisSplit(shape, axis);
  if (before == 1) return reshaped(flow, lines, shape);
  return reshaped(flow, copy_transposed(flow, over_matrix(flow, lines, length * after, before), Trans::t),
                  shape);
}

}  // namespace tileyard
