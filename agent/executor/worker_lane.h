// What one worker has in hand of one job.
#pragma once

#include "agent/executor/handoff.h"
#include "agent/executor/stopwatch.h"

namespace tileyard {

// Only ShortTasks uses this. It belongs to the worker, except where Handoff and Returns say otherwise.
struct ShortTaskLane {
  std::size_t batch = 1;       // how many tasks the worker takes at once
  Nanoseconds task_time = 0;   // in its last batch
  Nanoseconds usual_time = 0;  // in its last few, with long tasks counted short
  Stopwatch uncollected;       // since its returns were last seen empty
  bool handed = false;         // the one task that it has taken came through the handoff
  Handoff handoff;
  Returns returns;
};

// It belongs to the worker, which also uses it while it drives the job. It has a page to itself, since that
// is where a processor's prefetching ends.
struct alignas(4096) WorkerLane {
  std::vector<JobTask*> taken;  // to run next, the most urgent last
  std::vector<FinishedTask> finished;
  std::atomic<const ty_kernel*> last_kernel{nullptr};  // any worker's crash handler may read it
  bool expanding = false;
  EventLog<TaskEvent> events;
  ShortTaskLane short_tasks;
};

}  // namespace tileyard
