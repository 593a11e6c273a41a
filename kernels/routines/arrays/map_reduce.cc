// Folds the rows of an array into one small array, with kernels from a plugin.
#include <tileyard/arrays/ndarray.h>

#include "kernels/routines/arrays/partials.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/tile/elementwise/handles.h"

namespace tileyard {
namespace {

// It counts from 0 in the order of ElementType.
enum class ResultType {};
constexpr const char* choices(ResultType) { return "float32|float64|complex64|complex128|int32|int64"; }

// Full, in tiles of whole rows.
Array in_row_blocks(Flow& flow, const Array& a, Index height) {
  ArraySpec spec = a.spec();
  spec.structure = Structure::full;
  spec.tile_height = height;
  spec.tile_width = std::max<Index>(a.cols(), 1);
  if (a.tile_cols() > 1) spec.distribution = Distribution::row_cyclic;
  return conform(flow, a, spec);
}

Array map_reduce(Flow& flow, const NdArray& given, std::string_view map, const Value& reduce, Index rows,
                 const Value& cols, ResultType type, const NdValue& second, const Value& p1, const Value& p2,
                 const Value& p3, const Value& p4) {
  constexpr Index kLargestResult = Index{1} << 30;
  const Index width = cols.empty() ? 1 : whole_number(cols);
  if (rows < 1 || width < 1 || rows > kLargestResult / width)
    throw invalid_input("the result of map_reduce cannot be ", rows, " x ", width);
  // The user chose these kernels, so a plugin's comes before a built-in one of the same name.
  const std::string map_name = concat("user.", map);
  const std::string reduce_name = reduce.empty() ? "add_sums" : concat("user.", reduce.text());
  const ty_kernel* mapper = Kernel(map_name.c_str()).find(flow.raw());
  const Kernel reducer(reduce_name.c_str());
  reducer.find(flow.raw());

  std::vector<Array> inputs{in_row_blocks(flow, given, given.tile_height())};
  if (!second.empty()) {
    const Array b = second.array();
    if (b.rows() != given.rows() || b.cols() == 0)
      throw invalid_input(describe(b), " must have a row for each row of ", describe(given));
    inputs.push_back(in_row_blocks(flow, b, given.tile_height()));
  }
  std::vector<ty_value> arguments(inputs.size() + 1, ty_value{.kind = TY_TILES});
  arguments.insert(arguments.end(), {p1.raw(), p2.raw(), p3.raw(), p4.raw()});
  while (arguments.back().kind == TY_NONE) arguments.pop_back();

  const Array& a = inputs.front();
  const Partials partials(flow, a, rows, width,
                          static_cast<ElementType>(static_cast<int>(type) + TY_FLOAT32));
  const Array fresh = flow.create(partials.lanes().spec());
  partials.for_each_tile([&](Index i, Index /*j*/, Index lane, bool first) {
    const ty_tile_range out = (first ? partials.lanes() : fresh)(lane, 0);
    for (std::size_t k = 0; k < inputs.size(); ++k) arguments[k].as.tiles = inputs[k](i, 0);
    arguments[inputs.size()].as.tiles = out;
    const CallOptions at_the_rows{.place = a(i, 0)};
    flow.call(tile::laset, out);
    const auto count = static_cast<std::int32_t>(arguments.size());
    if (flow.raw()->host->call(flow.raw(), mapper, arguments.data(), count, &at_the_rows) != 0)
      throw Stopped{};
    if (!first) flow.call(reducer, out, partials.lanes()(lane, 0));
  });
  partials.combine(flow, reducer);
  return partials.result(flow, cols.empty() ? 1 : 2);
}

TILEYARD_ROUTINE(
    map_reduce,
    .parameters =
        "A, map, reduce=none, rows=1, cols=none, type=float64, B=none, p1=none, p2=none, "
        "p3=none, p4=none",
    .summary =
        "Calls map(rows of A, [rows of B,] result, p1, ...), and joins results by reduce(from, into).");

}  // namespace
}  // namespace tileyard
