// What stands behind a kernel's ty_task.
#pragma once

#include <atomic>

#include "agent/host/bound_call.h"
#include "agent/host/failure.h"
#include "agent/host/host_table.h"

namespace tileyard {

class Pool;
struct PlannedTask;

// What the tasks of one job have in common. Any thread may call.
class TaskGround {
 public:
  virtual ~TaskGround() = default;

  // Sets `stopping`. Only the first failure counts.
  virtual void fail_task(Failure failure) = 0;

  Pool* pool = nullptr;  // null in a survey, where subtasks run at once
  std::atomic<bool> stopping{false};
  std::atomic<int> outside_waits{0};  // tasks that wait for a time, or for something outside the job
};

// Lives on the task's stack, and is shared with its subtasks.
struct TaskHost : ty_task {
  // A kernel that is to run needs its task's `record`, which is read only if it resizes a tile.
  TaskHost(TaskGround& ground, const BoundCall& call, const PlannedTask* record = nullptr)
      : ty_task{&host_table()}, ground(ground), call(call), record(record) {}
  static TaskHost& of(ty_task* task) { return *static_cast<TaskHost*>(task); }

  // Runs the kernel's inspector, and then the kernel too unless `accesses` is null. Returns the flops.
  double run(const Access* accesses);
  int fail(Reason reason, std::int64_t index, std::string message);
  // As in ty_host.
  void* resize(const ty_tile& tile, Index bytes);

  TaskGround& ground;
  const BoundCall& call;
  const PlannedTask* record;
  const ty_tile* tiles = nullptr;  // one for each access
  bool inspecting = true;
};

}  // namespace tileyard
