#pragma once

#include <algorithm>
#include <cstdint>

namespace tileyard {

// What a task takes of the cores.
struct TaskCost {
  // With all the workers that it can use.
  double span() const { return seconds - shared + shared / pieces; }

  bool operator==(const TaskCost&) const = default;
  template <class H>
  friend H AbslHashValue(H state, const TaskCost& cost) {  // NOLINT(readability-identifier-naming)
    return H::combine(std::move(state), cost.seconds, cost.shared, cost.pieces, cost.phases, cost.flops);
  }

  double seconds = 0;       // on one core
  double shared = 0;        // of those, in subtasks
  std::int32_t pieces = 1;  // of them that can run at once
  std::int32_t phases = 1;  // each of which has so many pieces, and then its part of the rest
  double flops = 0;
};

}  // namespace tileyard
