#include "agent/executor/short_tasks.h"

#include "agent/executor/job.h"

namespace tileyard {
namespace {

// A worker runs the planner itself once the leader has, for so long, given it no task, left its finished
// tasks uncollected, or been in one batch.
constexpr Nanoseconds kPatienceForATask = 5 * kMicrosecond;
constexpr Nanoseconds kPatienceForReturns = 200 * kMicrosecond;
constexpr Nanoseconds kPatienceForProgress = 30 * kMicrosecond;
// How long a worker without a task waits here, before it waits in the pool.
constexpr Nanoseconds kLinger = 20 * kMicrosecond;

}  // namespace

bool ShortTasks::linger(const Worker& worker, std::optional<Stopwatch>& since) const {
  if (!leads(worker) || !may_spin(worker)) return false;
  if (!since) since.emplace();
  do {
    if (since->elapsed() > kLinger || network_.has_work()) return false;
  } while (queues_.empty() && !job_.needs_driver());
  return true;
}

ShortTasks::Search ShortTasks::find_as_follower(Worker& worker) {
  WorkerLane& lane = lanes_[worker.index];
  if (pace() == Pace::tiny)
    return leave_returns(lane) && leader_makes_progress() ? Search::none : Search::must_drive;
  if (queues_.empty()) {
    if (const Search search = await_task(lane); search != Search::none) return search;
  }
  if (!leave_returns(lane)) return Search::must_drive;
  return queues_.take(worker, batch(lane), lane.taken) ? Search::found : Search::none;
}

// The handoff opens first, so that the driver that sees the finished tasks can answer with a new one.
ShortTasks::Search ShortTasks::await_task(WorkerLane& lane) {
  ShortTaskLane& own = lane.short_tasks;
  own.handoff.open();
  bool must_drive = !own.returns.put(lane.finished);
  if (!must_drive) lane.finished.clear();
  const Stopwatch waiting;
  while (!must_drive && own.handoff.is_open() && queues_.empty() && !network_.has_work()) {
    const Nanoseconds waited = waiting.elapsed();
    if (waited > kLinger) break;
    must_drive = waited > kPatienceForATask && job_.needs_driver();
  }
  JobTask* task = own.handoff.close();
  if (task == nullptr) return must_drive ? Search::must_drive : Search::none;
  lane.taken.push_back(task);
  own.handed = true;
  return Search::found;
}

bool ShortTasks::leader_makes_progress() const {
  const std::uint64_t before = turns_.load(std::memory_order_relaxed);
  const Stopwatch waiting;
  while (waiting.elapsed() < kPatienceForProgress) relax_cpu();
  return turns_.load(std::memory_order_relaxed) != before;
}

bool ShortTasks::leave_returns(WorkerLane& lane) {
  if (lane.finished.empty()) return true;
  ShortTaskLane& own = lane.short_tasks;
  if (!own.returns.filled()) own.uncollected = {};
  if (own.uncollected.elapsed() > kPatienceForReturns || !own.returns.put(lane.finished)) return false;
  lane.finished.clear();
  pool_.doorbell().ring();
  return true;
}

}  // namespace tileyard
