#include "agent/executor/job.h"

#include <cmath>

#include "agent/executor/crew.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

constexpr std::size_t kMaxTracedTransfers = std::size_t{1} << 18;

}  // namespace

Job::Job(const JobResources& resources, JobSpec spec)
    : resources_(resources),
      spec_(std::move(spec)),
      refill_(kTuning.refill(spec_.limits.window)),
      crew_(std::make_unique<Crew>(*this, resources, spec_.trace)),
      port_(*this, resources, spec_.run),
      team_({index_of(resources.self), resources.agents, spec_.run, resources.network,
             resources.memory.partition(), resources.pool, stopping, outside_waits,
             [this](Reason reason, const std::string& message) { fail_task({reason, message}); },
             std::bind_front(&JobPort::allocate, &port_), std::bind_front(&JobPort::free, &port_)}),
      planner_(std::make_unique<Planner>(port_, resources.self, resources.agents, spec_.limits, &port_)),
      flow_(*this, port_, resources, spec_.program) {
  pool = &resources.pool;
  if (planner_->pages()) traffic_at_start_ = traffic_since({});
  weight = std::exp2(spec_.priority);
  if (spec_.trace) port_.transfers.capacity = kMaxTracedTransfers;
}

Job::~Job() = default;

// The workers' side.

bool Job::work(Worker& worker) { return crew_->work(worker); }

bool Job::has_work() const {
  return wants_worker_.load(std::memory_order_relaxed) || crew_->has_ready_tasks() || needs_driver();
}

bool Job::needs_driver() const {
  return (wants_worker_.load(std::memory_order_relaxed) || crew_->short_tasks().has_finished()) &&
         !driving_.load();
}

double Job::run(const JobTask& task, const JobTask& record) {
  if (stopping.load(std::memory_order_relaxed)) return 0;
  static constexpr Access kNoTiles{};
  return TaskHost(*this, task.call, &record).run(task.accesses.empty() ? &kNoTiles : task.accesses.data());
}

const ty_kernel* Job::kernel_on(const Worker& worker) const { return crew_->kernel_on(worker); }

void Job::interrupted(Worker& worker) { crew_->interrupted(worker); }

void Job::hand_in(Worker& worker, std::vector<FinishedTask>& finished, Turn turn) {
  if (try_to_drive()) {
    finish(finished);
    return drive(&worker, turn);
  }
  if (finished.empty()) return;
  leave_in_inbox([&] {
    inbox_.finished.insert(inbox_.finished.end(), finished.begin(), finished.end());
    finished.clear();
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
  if (try_to_drive()) drive(Worker::current(), Turn::report);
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
  planner_.reset();  // the turn is never given up again
  spec_.inputs.clear();
  port_.team_claim().close();
  port_.claim().close();
}

// The driver's side.

// A worker that finds the turn taken may go to sleep on the finished tasks that it has left.
void Job::drive(Worker* worker, Turn turn) {
  do {
    take_turn(worker, std::exchange(turn, Turn::report));
    driving_ = false;
  } while (inbox_filled_ && try_to_drive());
  if (crew_->short_tasks().has_finished()) pool->doorbell().ring();
}

bool Job::expands(const Worker* worker, Turn turn) const {
  return turn != Turn::report && !crew_->supplied(*worker) && flow_.runnable();
}

void Job::take_turn(Worker* worker, Turn turn) {
  if (turn != Turn::report) crew_->short_tasks().note_turn(*worker);
  empty_inbox();
  const int own = worker != nullptr ? worker->index : next_queue_ = (next_queue_ + 1) % pool->size();
  hand_out(own, worker, turn);
  // What a task makes ready goes to the worker whose cache has its tiles.
  for (int follower = 0, workers = pool->size(); follower < workers; ++follower) {
    if (!crew_->short_tasks().collect(follower, draining_.finished)) continue;
    finish(draining_.finished);
    hand_out(follower, worker, turn);
  }
  // A worker with nothing else to do fills the window, however few places are free.
  if (expands(worker, turn) ||
      (turn == Turn::feed && crew_->starved(*worker) && !flow_.done() && planner_->window_free() > 0)) {
    if (wants_worker_.load(std::memory_order_relaxed)) wants_worker_.store(false, std::memory_order_relaxed);
    crew_->set_expanding(*worker, true);
    flow_.expand();
    crew_->set_expanding(*worker, false);
    hand_out(own, worker, turn);
  }
  if (planner_->lends()) {
    planner_->balance();
    hand_out(own, worker, turn);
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

JobTask* Job::take_spare() { return crew_->take_spare(); }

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

void Job::finish(std::vector<FinishedTask>& tasks) {
  // A task that failed, or was skipped, must not pass for one that has written its tiles.
  if (stopping) planner_->stop();
  for (const auto& [task, flops] : tasks) {
    if (!planner_->stopped() && (task->place != kEveryAgent || resources_.self == AgentId{0})) {
      ++flow_.finished().tasks;
      flow_.finished().flops += flops;
    }
    planner_->finished(*task);
  }
  tasks.clear();
}

void Job::hand_out(int queue, const Worker* worker, Turn turn) {
  std::vector<JobTask*>& ready = port_.ready;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < ready.size(); ++i) {  // a read can add to it
    if (ready[i]->call.kernel->run != nullptr) {
      ready[kept++] = ready[i];
    } else {
      flow_.serve(*ready[i]);
      planner_->finished(*ready[i]);
    }
  }
  port_.flush();
  // A task must not wait in the worker's lane while that expands a program, which may be slow.
  if (kept > 0) {
    crew_->hand_out(std::span(ready).first(kept), queue,
                    turn == Turn::feed && !expands(worker, turn) ? worker : nullptr);
  }
  ready.clear();
}

Claim::Wish Job::take_wish() {
  const PlannerLimits& limits = spec_.limits;
  if (!planner_->pages()) return {limits.array_bytes + limits.copy_bytes, 0, std::move(spec_.inputs)};
  return {limits.copy_bytes + spec_.team_bytes, limits.pin_bytes + limits.served_bytes};
}

DiskTraffic Job::traffic_since(const DiskTraffic& start) const {
  const TileStore::Totals totals = port_.store().totals();
  return {totals.read_bytes - start.read_bytes, totals.written_bytes - start.written_bytes,
          resources_.memory.disk_busy() - start.busy};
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
      planner_->running() == 0 || (pool->asleep() && outside_waits == 0 && !crew_->has_ready_tasks() &&
                                   !crew_->short_tasks().has_finished() && !inbox_filled_);
  const bool idle = tasks_idle && planner_->transfers() == 0 && planner_->loading() == 0 &&
                    !flow_.runnable() && !flow_.awaits_outside() && draining_.notices.empty() &&
                    draining_.finished.empty();
  return {flow_.finished().tasks,
          flow_.finished().flops,
          port_.fabric_bytes + team_.fabric_bytes,
          planner_->position(),
          planner_->hash(),
          idle,
          port_.notices_sent + team_.greetings_sent,
          notices_received_ + team_.greetings_received,
          flow_.scalars(),
          planner_->pages() ? traffic_since(traffic_at_start_) : DiskTraffic{}};
}

Index Job::take_trace(std::vector<TaskEvent>& tasks, std::vector<TransferEvent>& transfers) {
  transfers = std::move(port_.transfers.events);
  return port_.transfers.dropped + crew_->take_trace(tasks);
}

}  // namespace tileyard
