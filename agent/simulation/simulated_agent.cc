#include "agent/simulation/simulated_agent.h"

#include "core/check.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

// What a task of its own costs an agent beyond the kernel: once to plan it, and again to run and retire it.
constexpr double kTaskSeconds = 0.15e-6;
// While there are tasks to run.
constexpr std::int32_t kTurnsBetweenTasks = 2;

}  // namespace

SimulatedAgent::SimulatedAgent(SimulatedCluster& cluster, AgentId self, const PlannerLimits& limits)
    : cluster_(cluster),
      self_(self),
      workers_(cluster.conditions.cores),
      planner_(*this, self, cluster.conditions.agents, limits),
      replay_(cluster.flow, planner_, self, limits.window,
              cluster.conditions.journalled ? kTuning.window_of_long_tasks(cluster.conditions.cores)
                                            : limits.window) {
  cluster.links.attach(self, *this);
  for (Worker& worker : workers_) {
    worker.agent = this;
    idle_.push_back(&worker);
  }
}

PlannedTask* SimulatedAgent::new_task(bool /*grant*/) {
  Task& task = tasks_.take();
  task.form = &replay_.form();
  return &task;
}

std::byte* SimulatedAgent::allocate(Index bytes) {
  if (replay_.creating()) return &own_tile_;
  most_copy_bytes_ = std::max(most_copy_bytes_, copy_bytes_ += bytes);
  return &copied_tile_;
}

void SimulatedAgent::free(std::byte* data, Index bytes) {
  if (data == &copied_tile_) copy_bytes_ -= bytes;
}

void SimulatedAgent::fail(Trouble /*trouble*/, const std::string& message) {
  check(false, message.c_str());  // the survey has passed every call, and no allocation fails
}

void SimulatedAgent::receive(AgentId from, const Notice& notice) {
  planner_.receive(from, notice);
  hand_out(nullptr);
  wake_workers();
}

void SimulatedAgent::transferred(Copy& copy) {
  planner_.transferred(copy);
  hand_out(nullptr);
  wake_workers();
}

void SimulatedAgent::finish(Worker& worker) {
  if (worker.task != nullptr) {
    planner_.finished(*std::exchange(worker.task, nullptr));
  } else {
    expanding_ = false;
    ready_.swap(expanded_);
  }
  hand_out(&worker);
  employ(worker);
  wake_workers();
}

void SimulatedAgent::hand_out(Worker* worker) {
  if (ready_.empty()) return;
  if (worker == nullptr) worker = &workers_[next_worker_ = (next_worker_ + 1) % workers_.size()];
  while (!ready_.empty()) {  // a read can add to it
    Task& task = *ready_.back();
    ready_.pop_back();
    if (task.form->kind == Form::Kind::read) {
      replay_.answer_read();
      planner_.finished(task);
    } else {
      worker->queue.push({task.urgency(), &task});
      ++queued_;
    }
  }
}

void SimulatedAgent::wake_workers() {
  while (!idle_.empty() && (queued_ > 0 || may_expand())) {
    Worker& worker = *idle_.back();
    idle_.pop_back();
    employ(worker);
  }
}

void SimulatedAgent::employ(Worker& worker) {
  double seconds = 0;
  if ((worker.turns < kTurnsBetweenTasks || queued_ == 0) && may_expand()) {
    const Replay::Turn turn = replay_.expand();
    expanded_.swap(ready_);
    expanding_ = true;
    worker.turns = std::min(worker.turns + 1, kTurnsBetweenTasks);
    seconds = static_cast<double>(turn.looks) * cluster_.call_seconds +
              static_cast<double>(turn.tasks) * kTaskSeconds;
    expansion_seconds_ += seconds;
  } else {
    worker.turns = 0;
    if (queued_ == 0) return idle_.push_back(&worker);
    worker.task = &take_task(worker);
    seconds = worker.task->form->seconds + kTaskSeconds;
  }
  cluster_.agenda.set(cluster_.agenda.now() + seconds, worker);
}

SimulatedAgent::Task& SimulatedAgent::take_task(const Worker& worker) {
  auto victim = workers_.begin() + (&worker - workers_.data());
  while (victim->queue.empty()) {
    if (++victim == workers_.end()) victim = workers_.begin();
  }
  Task& task = *victim->queue.top().task;
  victim->queue.pop();
  --queued_;
  return task;
}

}  // namespace tileyard
