// A range call as a routine makes it, and the kernel call of each of its turns.
#pragma once

#include "agent/host/bound_call.h"
#include "core/plan/range_call.h"

namespace tileyard {

// Borrows from the caller.
struct KernelRange {
  const ty_kernel& kernel;
  std::span<const ty_value> arguments;  // at i = j = 0
  RangeCall plan;                       // with an operand for each of the kernel's tile parameters
  std::int32_t line;
};

// The arguments at one turn after another. It borrows the range.
class TurnArguments {
 public:
  explicit TurnArguments(const KernelRange& range)
      : range_(range), values_(range.arguments.begin(), range.arguments.end()) {}

  // They last until the next.
  std::span<const ty_value> at(Turn turn) {
    const RangeOperand* operand = range_.plan.operands.data();
    for (const ty_kernel::TileParameter& parameter : range_.kernel.tile_parameters)
      values_[parameter.position].as.tiles =
          moved(range_.arguments[parameter.position].as.tiles, operand++->steps, turn);
    return {values_.data(), values_.size()};
  }

  static ty_tile_range moved(ty_tile_range tiles, const ty_steps& by, Turn turn) {
    tiles.row += by.row_by_i * turn.i + by.row_by_j * turn.j;
    tiles.col += by.col_by_i * turn.i + by.col_by_j * turn.j;
    return tiles;
  }

 private:
  const KernelRange& range_;
  boost::container::small_vector<ty_value, 8> values_;
};

}  // namespace tileyard
