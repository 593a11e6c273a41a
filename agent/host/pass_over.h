// The short cut for a call in which this agent has no part, which on a large cluster is nearly every call.
#pragma once

#include <ranges>

#include "agent/host/registry.h"
#include "core/plan/planner.h"

namespace tileyard {

inline Operand operand_at(std::span<const ty_value> arguments, std::size_t position, bool written) {
  if (position >= arguments.size() || arguments[position].kind != TY_TILES) return {};
  const ty_tile_range& range = arguments[position].as.tiles;
  return {&FlowArray::of(range.array), range.row, range.col, range.rows, range.cols, written};
}

// For the usual kernels, the loop unrolls.
template <std::size_t kTiles>
bool pass_over_leading(Planner& planner, std::uint64_t identity, std::span<const ty_value> arguments) {
  return arguments.size() >= kTiles &&
         planner.pass_over(identity, std::views::iota(std::size_t{0}, kTiles), [&](std::size_t position) {
           return operand_at(arguments, position, position == kTiles - 1);
         });
}

// Not inlined, since the registers that it needs would be saved for the usual kernels too.
[[gnu::noinline]] inline bool pass_over_any(Planner& planner, const ty_kernel& kernel, std::uint64_t identity,
                                            std::span<const ty_value> arguments) {
  return planner.pass_over(identity, kernel.tile_parameters, [&](const ty_kernel::TileParameter& parameter) {
    return operand_at(arguments, parameter.position, parameter.written);
  });
}

// As Planner::pass_over.
inline bool pass_over(Planner& planner, const ty_kernel& kernel, std::uint64_t identity,
                      std::span<const ty_value> arguments) {
  if (kernel.leading_tiles == 3) [[likely]]
    return pass_over_leading<3>(planner, identity, arguments);
  if (kernel.leading_tiles == 2) return pass_over_leading<2>(planner, identity, arguments);
  return pass_over_any(planner, kernel, identity, arguments);
}

}  // namespace tileyard
