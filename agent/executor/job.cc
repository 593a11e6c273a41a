#include "agent/executor/job.h"

#include <cmath>

#include "core/plan/job_limits.h"

namespace tileyard {
namespace {

// Tasks that take less than the bookkeeping round them are taken and handed in several at a time.
constexpr std::size_t kLargestBatch = 32;
constexpr Nanoseconds kShortTask = 500;
constexpr Nanoseconds kLongestBatch = 20 * kMicrosecond;

constexpr std::size_t kMaxTraceEvents = std::size_t{1} << 18;

}  // namespace

Job::Job(const JobResources& resources, JobSpec spec)
    : resources_(resources),
      spec_(std::move(spec)),
      refill_(refill_of(spec_.limits.window)),
      queues_(resources.pool.size()),
      lanes_(resources.pool.size()),
      port_(*this, resources, spec_.run),
      team_({index_of(resources.self), resources.agents, spec_.run, resources.network, resources.partition,
             resources.pool, stopping, outside_waits,
             [this](Reason reason, const std::string& message) { fail_task({reason, message}); },
             std::bind_front(&JobPort::allocate, &port_), std::bind_front(&JobPort::free, &port_)}),
      planner_(std::make_unique<Planner>(port_, resources.self, resources.agents, spec_.limits)),
      flow_(*this, port_, resources, spec_.program) {
  pool = &resources.pool;
  port_.reserve(spec_.limits.array_bytes + spec_.limits.copy_bytes);
  weight = std::exp2(spec_.priority);
  if (!spec_.trace) return;
  port_.transfers.capacity = kMaxTraceEvents;
  for (Lane& lane : lanes_) lane.events.capacity = kMaxTraceEvents / lanes_.size();
}

// The workers' side.

bool Job::work(Worker& worker) {
  const bool expanded = wants_worker_.load(std::memory_order_relaxed) && try_to_drive();
  if (expanded) drive(&worker, true);
  Lane& lane = lanes_[worker.index];
  if (!queues_.take(worker, lane.batch, lane.taken)) return expanded;
  run_batch(worker);
  hand_in(*Worker::current(), true);
  return true;
}

void Job::run_batch(Worker& worker) {
  const Nanoseconds start = now();
  Nanoseconds time = start;
  Nanoseconds count = 0;
  Lane* lane = &lanes_[worker.index];
  while (!lane->taken.empty() && time - start < kLongestBatch) {
    JobTask& task = *lane->taken.back();
    lane->taken.pop_back();
    lane->last_kernel.store(task.call.kernel, std::memory_order_relaxed);
    run(task);
    lane = &lanes_[Worker::current()->index];  // another, if the task has waited
    const Nanoseconds began = std::exchange(time, now());
    if (spec_.trace) lane->events.add({task.call.kernel, worker.index, began, time - began, task.flops});
    lane->finished.push_back(&task);
    ++count;
  }
  lane->batch = time - start < count * kShortTask ? std::min(2 * lane->batch, kLargestBatch) : 1;
}

void Job::run(JobTask& task) {
  task.flops = 0;
  if (stopping.load(std::memory_order_relaxed)) return;
  static constexpr Access kNoTiles{};
  task.flops = TaskHost(*this, task.call).run(task.accesses.empty() ? &kNoTiles : task.accesses.data());
}

// A subtask that was stolen, or a task that has waited, may be on a worker that has begun no task.
const ty_kernel* Job::kernel_on(const Worker& worker) const {
  const Lane& own = lanes_[worker.index];
  const ty_kernel* kernel = own.last_kernel;
  for (const Lane& lane : lanes_) kernel = kernel != nullptr ? kernel : lane.last_kernel.load();
  return own.expanding ? nullptr : kernel;
}

void Job::interrupted(Worker& worker) { hand_in(worker, false); }

void Job::hand_in(Worker& worker, bool expand) {
  Lane& lane = lanes_[worker.index];
  if (!lane.taken.empty()) {
    queues_.push(worker.index, lane.taken);
    lane.taken.clear();
    pool->doorbell().ring();
  }
  if (lane.finished.empty()) return;
  if (try_to_drive()) {
    finish(lane.finished);
    return drive(&worker, expand);
  }
  leave_in_inbox([&] {
    inbox_.finished.insert(inbox_.finished.end(), lane.finished.begin(), lane.finished.end());
    lane.finished.clear();
  });
}

void Job::fail_task(Failure failure) {
  // The failure is in the inbox before anything can see the flag, so the job is never quiet without it.
  leave_in_inbox([&] {
    if (stopping) return;
    inbox_.commands.emplace_back([this, failure = std::move(failure)]() mutable {
      flow_.locate(failure, false);
      fail(failure);
    });
    inbox_filled_ = true;
    stopping = true;
  });
}

// Other threads' side.

template <class Change>
void Job::leave_in_inbox(const Change& change) {
  {
    const std::scoped_lock lock(inbox_lock_);
    change();
    inbox_filled_ = true;
  }
  if (try_to_drive()) drive(Worker::current(), false);
}

void Job::post(std::function<void()> command) {
  leave_in_inbox([&] { inbox_.commands.push_back(std::move(command)); });
}

void Job::receive(AgentId from, std::span<const Notice> notices) {
  leave_in_inbox([&] {
    for (const Notice& notice : notices) inbox_.notices.emplace_back(from, notice);
  });
}

void Job::cancel() {
  leave_in_inbox([&] {
    inbox_.commands.emplace_back([this] { stop(); });
    inbox_filled_ = true;
    stopping = true;
  });
}

JobProgress Job::progress() {
  std::unique_lock lock(inbox_lock_);
  const std::uint64_t before = measurements_;
  lock.unlock();
  post([this] {
    JobProgress progress = measure();
    const std::scoped_lock inner(inbox_lock_);
    std::swap(known_progress_, progress);
    ++measurements_;
  });
  lock.lock();
  JobProgress progress = known_progress_;
  progress.idle = progress.idle && measurements_ != before;
  return progress;
}

void Job::retire(absl::FunctionRef<void()> last) {
  while (!try_to_drive()) sched_yield();
  empty_inbox();  // its commands may owe answers
  last();
  team_.memory().clear();
  port_.reserve(0);
  planner_.reset();  // the turn is never given up again
}

// The driver's side.

void Job::drive(Worker* worker, bool expand) {
  do {
    take_turn(worker, std::exchange(expand, false));
    driving_ = false;
  } while (inbox_filled_ && try_to_drive());
}

void Job::take_turn(Worker* worker, bool expand) {
  empty_inbox();
  hand_out(worker);
  if (expand && flow_.runnable()) {
    wants_worker_.store(false, std::memory_order_relaxed);
    lanes_[worker->index].expanding = true;
    flow_.expand();
    lanes_[worker->index].expanding = false;
    hand_out(worker);
  }
  const bool runnable = flow_.runnable();
  if (runnable != wants_worker_.load(std::memory_order_relaxed)) {
    wants_worker_.store(runnable, std::memory_order_relaxed);
    if (runnable) pool->doorbell().ring();
  }
  if (reported_ || !flow_.done() || !planner_->quiet() || inbox_filled_) return;
  reported_ = true;
  spec_.quiet(*this, measure(), !planner_->stopped());
}

void Job::empty_inbox() {
  if (!inbox_filled_) return;
  {
    const std::scoped_lock lock(inbox_lock_);
    std::swap(inbox_, draining_);
    inbox_filled_ = false;
  }
  for (const std::function<void()>& command : draining_.commands) command();
  for (const auto& [from, notice] : draining_.notices) planner_->receive(from, notice);
  notices_received_ += std::ssize(draining_.notices);
  draining_.commands.clear();
  draining_.notices.clear();
  finish(draining_.finished);
}

void Job::finish(std::vector<JobTask*>& tasks) {
  // A task that failed, or was skipped, must not pass for one that has written its tiles.
  if (stopping) planner_->stop();
  for (JobTask* task : tasks) {
    if (!planner_->stopped() && (task->place != kEveryAgent || resources_.self == AgentId{0})) {
      ++flow_.finished().tasks;
      flow_.finished().flops += task->flops;
    }
    planner_->finished(*task);
  }
  tasks.clear();
}

void Job::hand_out(Worker* worker) {
  std::vector<JobTask*>& ready = port_.ready;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < ready.size(); ++i) {  // a read can add to it
    if (flow_.serve_read(*ready[i]))
      planner_->finished(*ready[i]);
    else
      ready[kept++] = ready[i];
  }
  port_.flush();
  if (kept > 0) {
    queues_.push(worker != nullptr ? worker->index : next_lane_ = (next_lane_ + 1) % pool->size(),
                 std::span(ready).first(kept));
    pool->doorbell().ring(static_cast<int>(std::min<std::size_t>(kept, lanes_.size())));
  }
  ready.clear();
}

void Job::fail(const Failure& failure) {
  if (!std::exchange(failed_, true) && !reported_) spec_.failed(failure);
  stop();
}

void Job::stop() {
  if (reported_) return;
  stopping = true;
  planner_->stop();
  flow_.stop();
  team_.stop();
  pool->parking().announce(stopping);
}

JobProgress Job::measure() const {
  // A task that is handed out while every worker sleeps is waiting, and for something inside the job.
  const bool tasks_idle =
      planner_->running() == 0 || (pool->asleep() && outside_waits == 0 && queues_.empty());
  const bool idle = tasks_idle && planner_->transfers() == 0 && !flow_.runnable() &&
                    !flow_.awaits_outside() && draining_.notices.empty() && draining_.finished.empty();
  return {flow_.finished().tasks,
          flow_.finished().flops,
          port_.fabric_bytes + team_.fabric_bytes,
          planner_->position(),
          planner_->hash(),
          idle,
          port_.notices_sent + team_.greetings_sent,
          notices_received_ + team_.greetings_received,
          flow_.scalars()};
}

Index Job::take_trace(std::vector<TaskEvent>& tasks, std::vector<TransferEvent>& transfers) {
  transfers = std::move(port_.transfers.events);
  Index dropped = port_.transfers.dropped;
  for (Lane& lane : lanes_) {
    tasks.insert(tasks.end(), lane.events.events.begin(), lane.events.events.end());
    dropped += std::exchange(lane.events, {}).dropped;
  }
  return dropped;
}

}  // namespace tileyard
