// How long each task takes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "agent/simulation/kernel_trial.h"
#include "agent/simulation/task_cost.h"

namespace tileyard {

// Of all the tasks of one kernel.
struct KernelTotals {
  std::string name;
  Index tasks = 0;
  double seconds = 0;
  double flops = 0;
  bool measured = true;
  bool plugin = false;
};

// One thread. A dense built-in kernel is tried once for each shape of tiles, and its time follows its flops
// from there, and those of any other follow at gemm's rate. None is faster than its tiles' bytes at memory's.
class KernelTimes {
 public:
  // With `core_gflops` above 0, that stands for gemm's rate and nothing is measured.
  KernelTimes(const Registry& registry, double core_gflops);

  // Also adds `count` such tasks to its kernel's totals.
  TaskCost cost_of(const BoundCall& call, double flops, Index count);
  // Most time first.
  std::vector<KernelTotals> totals() const;

 private:
  struct Rate {
    double per_flop = 0;
    double per_byte = 0;
    bool measured = false;
    SubtaskMeter::Reading subtasks;
  };
  struct Known {
    KernelTotals totals;
    bool tried = false;
    double (*touched)(const BoundCall&) = nullptr;  // the bytes, if not all of its tiles'
    // By a digest of the tiles' types and the call's choices, and also of the shapes as a trial has them.
    absl::flat_hash_map<std::uint64_t, Rate> by_shapes;
    absl::flat_hash_map<std::uint64_t, Rate> first_by_types;
  };

  Rate find_rate(Known& known, const BoundCall& call, std::uint64_t types, double flops);
  const Rate& general_rate();

  const Registry& registry_;
  std::optional<Rate> general_;
  const bool measuring_;
  double trial_seconds_ = 0;
  absl::flat_hash_map<const ty_kernel*, Known> kernels_;
};

}  // namespace tileyard
