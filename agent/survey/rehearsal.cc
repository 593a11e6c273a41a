#include "agent/survey/rehearsal.h"

#include <cstring>

namespace tileyard {

std::byte* Rehearsal::data_of(const FlowArray& array, Index i, Index j) {
  std::vector<Line>& lines = known_.at(&array)[{i, j}];
  lines.resize(array.layout().tile_bytes(i, j) / kTileAlignment);
  return lines.front().bytes.data();
}

// A kernel of a plugin, or one that reads or writes a file, may do more than compute.
void Rehearsal::run(TaskGround& ground, const BoundCall& call, std::span<const Operand> operands) {
  const bool computes =
      call.kernel->plugin.empty() && (call.context == nullptr || call.kernel->signature.name == "constant");
  if (!computes || bytes_left_ < 0 ||
      !std::ranges::all_of(operands, [&](const Operand& o) { return o.empty() || knows(*o.array); })) {
    for (const Operand& operand : operands) {
      if (operand.written && !operand.empty()) forget(*operand.array);
    }
    return;
  }
  std::vector<Access> accesses;
  for (const Operand& operand : operands) {
    operand.for_each_tile([&](Index i, Index j) {
      accesses.push_back({.data = data_of(*operand.array, i, j), .written = operand.written});
      bytes_left_ -= operand.array->layout().tile_bytes(i, j);
    });
  }
  TaskHost(ground, call).run(accesses.data());
}

void Rehearsal::read(const Operand& tile, Index offset, std::span<std::byte> into) {
  if (knows(*tile.array))
    std::memcpy(into.data(), data_of(*tile.array, tile.row, tile.col) + offset, into.size());
}

}  // namespace tileyard
