#include "agent/executor/crew.h"

#include "agent/executor/job.h"

namespace tileyard {
namespace {

// After this long, a worker puts the rest of its tasks back for others.
constexpr Nanoseconds kLongestBatch = 100 * kMicrosecond;
// How long a worker stays with a job before it looks round the pool, if no other job is there.
constexpr Nanoseconds kTimeWithOneJob = 250 * kMicrosecond;

constexpr std::size_t kMaxTraceEvents = std::size_t{1} << 18;

}  // namespace

Crew::Crew(Job& job, const JobResources& resources, bool trace)
    : job_(job),
      pool_(resources.pool),
      network_(resources.network),
      trace_(trace),
      queues_(pool_.size()),
      lanes_(pool_.size()),
      short_tasks_(job, resources, queues_, lanes_) {
  for (WorkerLane& lane : lanes_) lane.events.capacity = trace ? kMaxTraceEvents / lanes_.size() : 0;
}

bool Crew::work(Worker& first) {
  const Stopwatch stay;
  Worker* worker = &first;
  for (Index batches = 1;; ++batches) {
    if (!find_tasks(*worker)) return batches > 1;
    worker = &run_batch(*worker);
    if (worker->sources.size() > 1 || network_.has_work()) break;
    const bool look = batches % 4 == 0 || !ShortTasks::very_short(lanes_[worker->index]);
    if (look && stay.elapsed() > kTimeWithOneJob) break;
  }
  if (!short_tasks_.leave_finished(*worker))
    job_.hand_in(*worker, lanes_[worker->index].finished, Job::Turn::expand);
  return true;
}

void Crew::interrupted(Worker& worker) {
  put_back(worker);
  std::vector<FinishedTask>& finished = lanes_[worker.index].finished;
  if (!finished.empty()) job_.hand_in(worker, finished, Job::Turn::report);
}

bool Crew::find_tasks(Worker& worker) {
  const ShortTasks::Search search = short_tasks_.find(worker);
  if (search == ShortTasks::Search::must_drive) return find_as_driver(worker);
  return search == ShortTasks::Search::found;
}

bool Crew::find_as_driver(Worker& worker) {
  WorkerLane& lane = lanes_[worker.index];
  std::optional<Stopwatch> idle_since;
  do {
    if (!lane.finished.empty() || job_.needs_driver()) job_.hand_in(worker, lane.finished, Job::Turn::feed);
    if (!lane.taken.empty() || queues_.take(worker, ShortTasks::batch(lane), lane.taken)) return true;
  } while (short_tasks_.linger(worker, idle_since));
  return false;
}

Worker& Crew::run_batch(Worker& first) {
  const Stopwatch batch;
  Worker* worker = &first;
  WorkerLane* lane = &lanes_[worker->index];
  Nanoseconds time = 0;
  Index count = 0;
  while (!lane->taken.empty() && time < kLongestBatch) {
    JobTask& task = *lane->taken.back();
    lane->taken.pop_back();
    if (!lane->taken.empty()) prefetch(lane->taken.back(), sizeof(JobTask));
    if (const Handoff* handoff = ShortTasks::take_handoff(*lane)) {
      JobTask copy;
      worker = &run(*lane, task, handoff->unpack(copy));
    } else {
      worker = &run(*lane, task, task);
    }
    lane = &lanes_[worker->index];
    time = batch.elapsed();
    ++count;
  }
  put_back(*worker);
  short_tasks_.note_batch(*lane, time, count);
  return *worker;
}

Worker& Crew::run(WorkerLane& lane, JobTask& task, const JobTask& copy) {
  lane.last_kernel.store(copy.call.kernel, std::memory_order_relaxed);
  const Nanoseconds began = trace_ ? now() : 0;
  const double flops = job_.run(copy, task);
  Worker& worker = *Worker::current();
  WorkerLane& last = lanes_[worker.index];
  if (trace_) last.events.add({copy.call.kernel, worker.index, began, now() - began, flops});
  last.finished.emplace_back(&task, flops);
  return worker;
}

void Crew::put_back(const Worker& worker) {
  std::vector<JobTask*>& taken = lanes_[worker.index].taken;
  if (taken.empty()) return;
  queues_.push(worker.index, taken);
  taken.clear();
  pool_.doorbell().ring();
}

// A subtask that was stolen, or a task that has waited, may be on a worker that has begun no task.
const ty_kernel* Crew::kernel_on(const Worker& worker) const {
  const WorkerLane& own = lanes_[worker.index];
  const ty_kernel* kernel = own.last_kernel;
  for (const WorkerLane& lane : lanes_) kernel = kernel != nullptr ? kernel : lane.last_kernel.load();
  return own.expanding ? nullptr : kernel;
}

// The driver's side.

bool Crew::supplied(const Worker& worker) const {
  return !lanes_[worker.index].taken.empty() || short_tasks_.has_enough_ready(worker);
}

bool Crew::starved(const Worker& worker) const {
  return lanes_[worker.index].taken.empty() && queues_.empty();
}

void Crew::hand_out(std::span<JobTask*> tasks, int worker, const Worker* hungry) {
  if (tasks.size() <= lanes_.size()) {
    std::ranges::sort(tasks, [](const JobTask* a, const JobTask* b) { return a->more_urgent_than(*b); });
    if (hungry != nullptr && lanes_[hungry->index].taken.empty() && queues_.size(hungry->index) == 0) {
      lanes_[hungry->index].taken.push_back(tasks.front());
      tasks = tasks.subspan(1);
    }
    tasks = short_tasks_.hand_over(tasks);
    if (tasks.empty()) return;
  }
  queues_.push(worker, tasks);
  pool_.doorbell().ring(static_cast<int>(std::min(tasks.size(), lanes_.size())));
}

Index Crew::take_trace(std::vector<TaskEvent>& events) {
  Index dropped = 0;
  for (WorkerLane& lane : lanes_) {
    events.insert(events.end(), lane.events.events.begin(), lane.events.events.end());
    dropped += std::exchange(lane.events, {}).dropped;
  }
  return dropped;
}

}  // namespace tileyard
