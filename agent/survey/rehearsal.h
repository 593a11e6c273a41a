// Really runs a survey's tasks on thin arrays, such as points, so that a routine can look at samples of a
// matrix.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "agent/host/task_host.h"
#include "core/layout/thin.h"

namespace tileyard {

// It knows a thin array of the job's own until a task that it cannot run writes to it. One thread.
class Rehearsal {
 public:
  void created(const FlowArray& array) {
    if (!array.layout().packed() && is_thin(array.rows, array.cols)) known_.try_emplace(&array);
  }
  void forget(const FlowArray& array) { known_.erase(&array); }
  bool knows(const FlowArray& array) const { return known_.contains(&array); }

  void run(TaskGround& ground, const BoundCall& call, std::span<const Operand> operands);
  // Leaves `into` as it is unless the array is known.
  void read(const Operand& tile, Index offset, std::span<std::byte> into);

 private:
  struct alignas(kTileAlignment) Line {
    std::array<std::byte, kTileAlignment> bytes;
  };

  std::byte* data_of(const FlowArray& array, Index i, Index j);

  absl::flat_hash_map<const FlowArray*, absl::flat_hash_map<std::pair<Index, Index>, std::vector<Line>>>
      known_;
  Index bytes_left_ = Index{8} << 30;  // that its tasks may touch
};

}  // namespace tileyard
