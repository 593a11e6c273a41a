// Reductions by an elementwise function, in an order that depends on the tiles alone.
#include <tileyard/arrays/ndarray.h>

#include <ranges>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/element.h"
#include "kernels/routines/elements/evaluate.h"
#include "kernels/routines/elements/reshape.h"
#include "kernels/tile/formulas/handles.h"

namespace tileyard {
namespace {

enum class Folding { maximum, minimum, fmax, fmin, multiply, logical_and, logical_or };
constexpr const char* choices(Folding) { return "maximum|minimum|fmax|fmin|multiply|logical_and|logical_or"; }

std::string function_for(Folding how) {
  auto words = std::views::split(std::string_view(choices(how)), '|');
  const auto word = *std::ranges::next(words.begin(), static_cast<int>(how));
  return {word.begin(), word.end()};
}

// Each tile becomes one line, and those lines are folded in their turn.
Array fold_matrix(Flow& flow, Array a, const std::string& function, int axis) {
  constexpr Index kLinesInATile = 64;
  while (true) {
    ArraySpec spec = a.spec();
    spec.dimensions = 2;
    (axis == 0 ? spec.rows : spec.cols) = axis == 0 ? a.tile_rows() : a.tile_cols();
    Index& thickness = axis == 0 ? spec.tile_height : spec.tile_width;
    thickness = 1;
    const Array lines = flow.create(spec);
    flow.call_each(stored_tiles(a), tile::fold_lines, a(kI, kJ), lines(kI, kJ), function, axis);
    if ((axis == 0 ? spec.rows : spec.cols) == 1) return lines;
    thickness = kLinesInATile;
    a = copy_as(flow, lines, spec);
  }
}

Array operand_to_fold(Flow& flow, const Array& given, Folding how) {
  ArraySpec spec = given.spec();
  spec.structure = Structure::full;
  if (how == Folding::multiply && is_integer(spec.type)) spec.type = ElementType::int64;
  if (how >= Folding::logical_and) spec.type = ElementType::boolean;
  return conform(flow, given, spec);
}

Value fold(Flow& flow, const NdArray& given, Folding how, const Value& axis) {
  const Array a = operand_to_fold(flow, given, how);
  const std::string function = function_for(how);
  std::vector<Index> shape = given.shape();
  const Index along = axis.empty() ? 0 : resolve_axis(given, axis.integer());
  const Index length = axis.empty() ? a.rows() * a.cols() : shape[along];
  shape.erase(shape.begin() + along);
  if (axis.empty()) shape.clear();
  if (length == 0 && how < Folding::multiply)
    throw invalid_input(describe(given), " has no elements to take the ", function, " of");
  if (a.rows() * a.cols() == 0)
    return evaluate(flow, concat(int{how != Folding::logical_or}, " ", name_of(a.type())), {}, shape);
  if (shape.empty())
    return element(flow, fold_matrix(flow, fold_matrix(flow, a, function, 0), function, 1), 0, 0);
  if (along == 0 || shape.size() == 1)
    return reshaped(flow, fold_matrix(flow, a, function, static_cast<int>(along)), shape);
  std::vector<Index> kept = shape;
  kept.insert(kept.begin() + along, 1);
  return reshaped(
      flow, from_lines(flow, fold_matrix(flow, lines_of(flow, a, along), function, 0), kept, along), shape);
}

TILEYARD_ROUTINE(
    fold, .parameters = "A, function, axis=none",
    .summary = "The largest, the least, the product, or whether all or any are true; also along an axis.");

}  // namespace
}  // namespace tileyard
