// The longest chain of tasks in which each needs a tile that the one before wrote.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "agent/simulation/conditions.h"
#include "agent/simulation/recorded_flow.h"

namespace tileyard {

// One thread. It is the job's time with unlimited cores and idle links, and needs no record of the flow.
class CriticalPath {
 public:
  explicit CriticalPath(const Conditions& conditions) : conditions_(conditions) {}

  void create(const FlowArray& array) { complete_[array.id()].resize(array.tile_rows * array.tile_cols); }
  void drop(const FlowArray& array) { complete_.erase(array.id()); }
  void task(std::span<const Operand> operands, AgentId place, double seconds);
  // Of a large range it follows only the edges, through which the long chains go.
  void range(const RangeCall& range, const ZoneCosts& costs);
  // No later task starts before this tile is complete, or with a fence, before all are.
  void read(const Operand& tile);
  void fence() { earliest_ = seconds_; }

  double seconds() const { return seconds_; }

 private:
  double travel(const FlowArray& array, Index i, Index j, AgentId place) const;

  const Conditions conditions_;
  absl::flat_hash_map<ArrayId, std::vector<double>> complete_;  // when each tile is, at its owner
  double earliest_ = 0;
  double seconds_ = 0;
};

}  // namespace tileyard
