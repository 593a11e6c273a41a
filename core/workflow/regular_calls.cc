#include "core/workflow/regular_calls.h"

namespace tileyard::workflow {
namespace {

// Of an expression as a polynomial in the counter, or this for anything of a higher degree or none.
constexpr int kIrregular = 2;

int degree(const Expression& expression, Slot counter) {
  if (expression.kind == Expression::Kind::call) return kIrregular;
  if (expression.slot == counter) return 1;
  int highest = 0, sum = 0;
  for (const Expression& operand : expression.operands) {
    const int part = degree(operand, counter);
    highest = std::max(highest, part);
    sum += part;
  }
  if (highest == 0) return 0;
  if (expression.kind != Expression::Kind::operation) return kIrregular;
  if (expression.op == Op::multiply) return std::min(sum, kIrregular);
  const bool additive =
      expression.op == Op::add || expression.op == Op::subtract || expression.op == Op::negate;
  return additive ? highest : kIrregular;
}

}  // namespace

bool is_regular(const TileCall& call, Slot counter) {
  const auto moves_evenly = [&](const TileArgument& tiles) {
    return tiles.indices > 0 && !tiles.row.end && !tiles.col.end && degree(tiles.row.begin, counter) <= 1 &&
           degree(tiles.col.begin, counter) <= 1;
  };
  return std::ranges::all_of(call.tiles, moves_evenly) && (!call.place || moves_evenly(*call.place)) &&
         (!call.priority || degree(*call.priority, counter) == 0) &&
         std::ranges::all_of(
             call.varying, [&](const ScalarArgument& scalar) { return degree(scalar.value, counter) == 0; });
}

}  // namespace tileyard::workflow
