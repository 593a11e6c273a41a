#include "agent/executor/crew.h"

#include "agent/executor/job.h"

namespace tileyard {
namespace {

constexpr Nanoseconds kTinyTask = 200;
constexpr Nanoseconds kBriefTask = 30 * kMicrosecond;
// Among long tasks, a brief one may be on the critical path, and must not wait for the next long one to end.
// So only a streak of turns after brief tasks changes the pace.
constexpr std::uint64_t kStreak = 64;
constexpr std::uint64_t kTurnsOfAUsualLead = 256;

// Brief tasks are taken and handed in several at a time.
constexpr std::size_t kLargestBatch = 32;
constexpr Nanoseconds kUsualBatch = 60 * kMicrosecond;
constexpr Nanoseconds kLongestBatch = 100 * kMicrosecond;
// How long a worker stays with a job's brief tasks before it looks round the pool, if no other job is there.
constexpr Nanoseconds kSlice = 250 * kMicrosecond;

// While each worker has a full batch of tasks this short, looking further ahead only pushes their records out
// of the cache.
constexpr Nanoseconds kUnplannedTask = 2 * kMicrosecond;

// A follower drives once the lead has left it without a task, or left its returns lying, for so long.
constexpr Nanoseconds kPatienceForATask = 5 * kMicrosecond;
constexpr Nanoseconds kPatienceForReturns = 200 * kMicrosecond;
constexpr Nanoseconds kPatienceForHeadway = 30 * kMicrosecond;
// How long a worker without a task waits here, before it waits in the pool.
constexpr Nanoseconds kLinger = 20 * kMicrosecond;

constexpr std::size_t kMaxTraceEvents = std::size_t{1} << 18;

}  // namespace

Crew::Crew(Job& job, const JobResources& resources, bool trace)
    : job_(job),
      pool_(resources.pool),
      network_(resources.network),
      trace_(trace),
      queues_(pool_.size()),
      lanes_(pool_.size()) {
  for (Lane& lane : lanes_) lane.events.capacity = trace ? kMaxTraceEvents / lanes_.size() : 0;
}

bool Crew::work(Worker& first) {
  const Stopwatch slice;
  Worker* worker = &first;
  for (Index batches = 0;;) {
    const Search search = follows(*worker) ? find_as_follower(*worker) : Search::must_drive;
    if (search == Search::none || (search == Search::must_drive && !find_as_driver(*worker)))
      return batches > 0;
    worker = &run_batch(*worker);
    if (worker->sources.size() > 1 || network_.has_work()) break;
    // Even the stopwatch is worth sparing between the shortest tasks.
    const bool look = ++batches % 4 == 0 || lanes_[worker->index].task_time >= kUnplannedTask;
    if (look && slice.elapsed() > kSlice) break;
  }
  Lane& lane = lanes_[worker->index];
  if (!follows(*worker) || !leave_returns(lane)) job_.hand_in(*worker, lane.finished, Job::Turn::expand);
  return true;
}

void Crew::interrupted(Worker& worker) {
  put_back(worker);
  std::vector<FinishedTask>& finished = lanes_[worker.index].finished;
  if (!finished.empty()) job_.hand_in(worker, finished, Job::Turn::report);
}

bool Crew::may_linger(const Worker& worker) const {
  return pace_.load(std::memory_order_relaxed) != Pace::lasting && lanes_.size() > 1 &&
         worker.sources.size() == 1 && !pool_.oversubscribed();
}

bool Crew::follows(const Worker& worker) const {
  return lead_.load(std::memory_order_relaxed) != worker.index &&
         usual_lead_.load(std::memory_order_relaxed) != worker.index && may_linger(worker) &&
         (lanes_[worker.index].finished.empty() || lanes_[worker.index].task_time < kBriefTask);
}

Crew::Search Crew::find_as_follower(Worker& worker) {
  Lane& lane = lanes_[worker.index];
  if (pace_.load(std::memory_order_relaxed) == Pace::tiny)
    return leave_returns(lane) && lead_makes_headway() ? Search::none : Search::must_drive;
  if (queues_.empty()) {
    if (const Search search = await_task(lane); search != Search::none) return search;
  }
  if (!leave_returns(lane)) return Search::must_drive;
  return queues_.take(worker, lane.batch, lane.taken) ? Search::found : Search::none;
}

// The handoff opens first, so that the driver who sees the returns can answer them.
Crew::Search Crew::await_task(Lane& lane) {
  lane.handoff.open();
  bool must_drive = !lane.returns.put(lane.finished);
  if (!must_drive) lane.finished.clear();
  const Stopwatch waiting;
  while (!must_drive && lane.handoff.is_open() && queues_.empty() && !network_.has_work()) {
    const Nanoseconds waited = waiting.elapsed();
    if (waited > kLinger) break;
    must_drive = waited > kPatienceForATask && job_.needs_driver();
  }
  JobTask* task = lane.handoff.close();
  if (task == nullptr) return must_drive ? Search::must_drive : Search::none;
  lane.taken.push_back(task);
  lane.handed = true;
  return Search::found;
}

bool Crew::lead_makes_headway() const {
  const std::uint64_t before = turns_.load(std::memory_order_relaxed);
  for (const Stopwatch waiting; waiting.elapsed() < kPatienceForHeadway;) relax_cpu();
  return turns_.load(std::memory_order_relaxed) != before;
}

// False if the worker had better drive.
bool Crew::leave_returns(Lane& lane) {
  if (lane.finished.empty()) return true;
  if (!lane.returns.filled()) lane.uncollected = {};
  if (lane.uncollected.elapsed() > kPatienceForReturns || !lane.returns.put(lane.finished)) return false;
  lane.finished.clear();
  pool_.doorbell().ring();
  return true;
}

bool Crew::find_as_driver(Worker& worker) {
  Lane& lane = lanes_[worker.index];
  std::optional<Stopwatch> waiting;
  while (true) {
    if (!lane.finished.empty() || job_.needs_driver()) job_.hand_in(worker, lane.finished, Job::Turn::feed);
    if (!lane.taken.empty() || queues_.take(worker, lane.batch, lane.taken)) return true;
    if (lead_.load(std::memory_order_relaxed) != worker.index || !may_linger(worker)) return false;
    if (!waiting) waiting.emplace();
    do {
      if (waiting->elapsed() > kLinger || network_.has_work()) return false;
    } while (queues_.empty() && !job_.needs_driver());
  }
}

Worker& Crew::run_batch(Worker& first) {
  const Stopwatch batch;
  Worker* worker = &first;
  Lane* lane = &lanes_[worker->index];
  Nanoseconds time = 0;
  Nanoseconds count = 0;
  while (!lane->taken.empty() && time < kLongestBatch) {
    JobTask& task = *lane->taken.back();
    lane->taken.pop_back();
    if (!lane->taken.empty()) prefetch(lane->taken.back(), sizeof(JobTask));
    if (std::exchange(lane->handed, false)) {
      JobTask copy;
      worker = &run(*lane, task, lane->handoff.unpack(copy));
    } else {
      worker = &run(*lane, task, task);
    }
    lane = &lanes_[worker->index];
    time = batch.elapsed();
    ++count;
  }
  put_back(*worker);
  lane->task_time = time / count + 1;
  lane->usual_time += (std::min(lane->task_time, 4 * kTinyTask) - lane->usual_time) / 8;
  const bool batched = lane->task_time < kTinyTask || pace_.load(std::memory_order_relaxed) != Pace::lasting;
  const std::size_t most = batched ? std::min(2 * lane->batch, kLargestBatch) : 1;
  lane->batch = std::clamp<std::size_t>(kUsualBatch / lane->task_time, 1, most);
  return *worker;
}

Worker& Crew::run(Lane& lane, JobTask& task, const JobTask& copy) {
  lane.last_kernel.store(copy.call.kernel, std::memory_order_relaxed);
  const Nanoseconds began = trace_ ? now() : 0;
  const double flops = job_.run(copy);
  Worker& worker = *Worker::current();
  Lane& last = lanes_[worker.index];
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

bool Crew::has_returns() const {
  return std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.returns.filled(); });
}

// A subtask that was stolen, or a task that has waited, may be on a worker that has begun no task.
const ty_kernel* Crew::kernel_on(const Worker& worker) const {
  const Lane& own = lanes_[worker.index];
  const ty_kernel* kernel = own.last_kernel;
  for (const Lane& lane : lanes_) kernel = kernel != nullptr ? kernel : lane.last_kernel.load();
  return own.expanding ? nullptr : kernel;
}

// The driver's side.

void Crew::lead(const Worker& worker) {
  const Lane& lane = lanes_[worker.index];
  const std::uint64_t turn = turns_.load(std::memory_order_relaxed) + 1;
  turns_.store(turn, std::memory_order_relaxed);
  if (lane.task_time >= kBriefTask) last_long_turn_ = turn;
  const Pace pace = turn - last_long_turn_ < kStreak ? Pace::lasting
                    : lane.usual_time >= kTinyTask   ? Pace::brief
                                                     : Pace::tiny;
  if (pace_.load(std::memory_order_relaxed) != pace) pace_.store(pace, std::memory_order_relaxed);
  if (lead_.load(std::memory_order_relaxed) != worker.index) {
    lead_.store(worker.index, std::memory_order_relaxed);
    first_turn_of_lead_ = turn;
  } else if (turn - first_turn_of_lead_ == kTurnsOfAUsualLead) {
    usual_lead_.store(worker.index, std::memory_order_relaxed);
  }
}

bool Crew::supplied(const Worker& worker) const {
  const Lane& lane = lanes_[worker.index];
  return !lane.taken.empty() ||
         (lane.task_time < kUnplannedTask && queues_.size(worker.index) >= kLargestBatch * lanes_.size());
}

bool Crew::starved(const Worker& worker) const {
  return lanes_[worker.index].taken.empty() && queues_.empty();
}

bool Crew::collect(int worker, std::vector<FinishedTask>& tasks) {
  Lane& lane = lanes_[worker];
  if (!lane.returns.filled()) return false;
  prefetch(&lane.handoff, sizeof lane.handoff);
  lane.returns.take(tasks);
  return true;
}

void Crew::hand_out(std::span<JobTask*> tasks, int worker, const Worker* hungry) {
  if (tasks.size() <= lanes_.size()) {
    std::ranges::sort(tasks, [](const JobTask* a, const JobTask* b) { return a->more_urgent_than(*b); });
    if (hungry != nullptr && lanes_[hungry->index].taken.empty() && queues_.size(hungry->index) == 0) {
      lanes_[hungry->index].taken.push_back(tasks.front());
      tasks = tasks.subspan(1);
    }
    if (pace_.load(std::memory_order_relaxed) == Pace::brief) {
      for (Lane& lane : lanes_) {
        if (!tasks.empty() && lane.handoff.give(*tasks.front())) tasks = tasks.subspan(1);
      }
    }
    if (tasks.empty()) return;
  }
  queues_.push(worker, tasks);
  pool_.doorbell().ring(static_cast<int>(std::min(tasks.size(), lanes_.size())));
}

Index Crew::take_trace(std::vector<TaskEvent>& events) {
  Index dropped = 0;
  for (Lane& lane : lanes_) {
    events.insert(events.end(), lane.events.events.begin(), lane.events.events.end());
    dropped += std::exchange(lane.events, {}).dropped;
  }
  return dropped;
}

}  // namespace tileyard
