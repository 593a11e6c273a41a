// The explicit tasks that a client streams into an open job. Only the job's own stack uses it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "core/workflow/program.h"
#include "core/workflow/variables.h"

namespace tileyard {
namespace v1 {
class Task;
class TileRange;
}  // namespace v1

namespace workflow {

class TaskStream {
 public:
  TaskStream(const Code& code, const Functions& functions, WorkflowRuntime& runtime,
             const Variables& variables);

  // Adds tasks until the stream ends. While it adds task N, counted from 1, the runtime's line is -N, or
  // kLateTask once that no longer fits.
  void drain();
  static constexpr std::int32_t kLateTask = std::numeric_limits<std::int32_t>::min();

 private:
  struct Callee {
    const Signature* signature;
    const ty_kernel* kernel;
    std::vector<int> tile_positions;
  };

  void add(const v1::Task& task);
  const Callee& callee(const std::string& name);
  ty_tile_range select(const v1::TileRange& range) const;

  const Functions& functions_;
  WorkflowRuntime& runtime_;
  ty_flow* flow_;
  const Variables& variables_;
  absl::flat_hash_map<std::string, Callee> callees_;
  absl::flat_hash_map<std::string, Slot> slots_;
};

}  // namespace workflow
}  // namespace tileyard
