#include "agent/simulation/critical_path.h"

namespace tileyard {

// A notice, a request and the tile; or the tile, its confirmation and a notice.
double CriticalPath::travel(const FlowArray& array, Index i, Index j, AgentId place) const {
  const AgentId owner = array.owner(i, j);
  if (owner == place || owner == kEveryAgent || conditions_.agents == 1) return 0;
  return 3 * conditions_.network_latency + conditions_.seconds_to_move(array.layout().tile_bytes(i, j));
}

void CriticalPath::task(std::span<const Operand> operands, AgentId place, double seconds) {
  double start = earliest_;
  for (const Operand& operand : operands) {
    const FlowArray& array = *operand.array;
    const std::vector<double>& complete = complete_[array.id()];
    operand.for_each_tile([&](Index i, Index j) {
      start = std::max(start, complete[i + j * array.tile_rows] + travel(array, i, j, place));
    });
  }
  const double end = start + seconds;
  seconds_ = std::max(seconds_, end);
  for (const Operand& operand : operands) {
    if (!operand.written) continue;
    const FlowArray& array = *operand.array;
    std::vector<double>& complete = complete_[array.id()];
    operand.for_each_tile(
        [&](Index i, Index j) { complete[i + j * array.tile_rows] = end + travel(array, i, j, place); });
  }
}

void CriticalPath::range(const RangeCall& range, const ZoneCosts& costs) {
  constexpr Index kMostFollowedTasks = 64;
  const IndexSpace& space = range.space;
  const RangeOperand& runner = *range.regular_place();
  const bool whole = space.count() <= kMostFollowedTasks;
  RangeCalls calls(range);
  for (auto [j, last] = space.j(); j < last; ++j) {
    auto [i, end] = space.i_at(j);
    if (!whole && j > space.j().begin) end = i + 1;
    for (; i < end; ++i)
      task(calls.at({i, j}).operands, runner.owner_at({i, j}), costs[space.zone_of({i, j})].span());
  }
}

void CriticalPath::read(const Operand& tile) {
  earliest_ = std::max(earliest_, complete_[tile.array->id()][tile.row + tile.col * tile.array->tile_rows]);
}

}  // namespace tileyard
