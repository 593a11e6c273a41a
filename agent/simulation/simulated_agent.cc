#include "agent/simulation/simulated_agent.h"

#include <bit>

#include "core/check.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

// While there are tasks to run.
constexpr std::int32_t kTurnsBetweenTasks = 2;

using AddressBytes = std::array<char, sizeof(void*)>;

}  // namespace

SimulatedAgent::SimulatedAgent(SimulatedCluster& cluster, AgentId self, const PlannerLimits& limits)
    : cluster_(cluster),
      self_(self),
      workers_(cluster.conditions.cores),
      disk_(cluster.agenda, self, limits.pin_bytes > 0 ? cluster.conditions.memory : SimulatedDisk::kEndless,
            cluster.conditions.disk_rate * 1e9,
            [this] {
              hand_out(nullptr);
              wake_workers();
            }),
      claim_(disk_.store()),
      planner_(*this, self, cluster.conditions.agents, limits, this),
      replay_(cluster.flow, planner_, self, limits.window,
              cluster.conditions.journalled ? kTuning.window_of_long_tasks(cluster.conditions.cores)
                                            : limits.window) {
  cluster.links.attach(self, *this);
  if (planner_.pages()) claim_.ask({limits.copy_bytes, limits.pin_bytes + limits.served_bytes}, [](auto*) {});
  for (Worker& worker : workers_) {
    worker.agent = this;
    idle_.push_back(&worker);
  }
}

PlannedTask* SimulatedAgent::new_task(bool /*grant*/) {
  Task& task = tasks_.take();
  task.cost = replay_.cost();
  return &task;
}

std::byte* SimulatedAgent::allocate(Index bytes) {
  most_copy_bytes_ = std::max(most_copy_bytes_, copy_bytes_ += bytes);
  return &every_copy_;
}

StoreAnswer SimulatedAgent::on_stored(std::function<void()> then) {
  return [this, then = std::move(then)](const StoreFault* /*fault*/) { answers_.push_back(then); };
}

void SimulatedAgent::fail(Trouble /*trouble*/, const std::string& message) {
  check(false, message.c_str());  // the survey has passed every call, and no allocation fails
}

PlannedTask* SimulatedAgent::take_spare() {
  if (queued_ == 0) return nullptr;
  --queued_;
  return &std::ranges::max_element(workers_, {}, [](const Worker& w) {
            return w.queue.size();
          })->queue.pop_spare();
}

std::string SimulatedAgent::describe(const PlannedTask& task) {
  const auto bytes = std::bit_cast<AddressBytes>(static_cast<const Task&>(task).cost);
  return {bytes.begin(), bytes.end()};
}

PlannedTask* SimulatedAgent::new_borrowed(std::string_view description) {
  AddressBytes bytes{};
  description.copy(bytes.data(), bytes.size());
  Task& task = tasks_.take();
  task.cost = std::bit_cast<const TaskCost*>(bytes);
  return &task;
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
  Task* task = std::exchange(worker.task, nullptr);
  if (task == nullptr) {
    expanding_ = false;
    ready_.swap(expanded_);
  } else if (task->unfinished == 0 && task->phases > 0) {
    begin_phase(worker, *task);
    return wake_workers();
  } else if (task->unfinished == 0) {
    planner_.finished(*task);
  } else if (--task->unfinished == 0) {
    worker.task = task;
    return occupy(worker, (task->cost->seconds - task->cost->shared) / task->cost->phases);
  } else if (task->untaken > 0) {
    return take_piece(worker, *task);
  }
  hand_out(&worker);
  employ(worker);
  wake_workers();
}

void SimulatedAgent::hand_out(Worker* worker) {
  const auto queue_ready = [&] {
    while (!answers_.empty()) {
      for (const std::function<void()>& then : std::exchange(answers_, {})) then();
    }
    for (std::size_t next = 0; next < ready_.size(); ++next) {  // a read can add to it
      Task& task = *ready_[next];
      if (task.cost == nullptr) {
        replay_.answer_read();
        planner_.finished(task);
        continue;
      }
      if (worker == nullptr) worker = &workers_[next_worker_ = (next_worker_ + 1) % workers_.size()];
      worker->queue.push(task);
      ++queued_;
    }
    ready_.clear();
  };
  queue_ready();
  planner_.balance();
  do {
    queue_ready();
  } while (!answers_.empty());
}

void SimulatedAgent::wake_workers() {
  while (!idle_.empty() && (queued_ > 0 || !shared_.empty() || may_expand())) {
    Worker& worker = *idle_.back();
    idle_.pop_back();
    employ(worker);
  }
}

void SimulatedAgent::employ(Worker& worker) {
  if (!shared_.empty()) return take_piece(worker, *shared_.front());
  if ((worker.turns < kTurnsBetweenTasks || queued_ == 0) && may_expand()) {
    const Replay::Stint stint = replay_.expand();
    expanded_.swap(ready_);
    expanding_ = true;
    worker.turns = std::min(worker.turns + 1, kTurnsBetweenTasks);
    const double seconds = static_cast<double>(stint.looks) * cluster_.call_seconds +
                           static_cast<double>(stint.tasks) * kTaskSeconds;
    expansion_seconds_ += seconds;
    return occupy(worker, seconds);
  }
  worker.turns = 0;
  if (queued_ > 0) return begin(worker, take_task(worker));
  idle_.push_back(&worker);
}

void SimulatedAgent::begin(Worker& worker, Task& task) {
  task.unfinished = 0;
  task.phases = task.cost->pieces > 1 ? task.cost->phases : 0;
  if (task.phases > 0) return begin_phase(worker, task);
  worker.task = &task;
  occupy(worker, task.cost->seconds + kTaskSeconds);
}

void SimulatedAgent::begin_phase(Worker& worker, Task& task) {
  --task.phases;
  task.untaken = task.unfinished = task.cost->pieces;
  shared_.push_back(&task);
  take_piece(worker, task);
}

void SimulatedAgent::take_piece(Worker& worker, Task& task) {
  if (--task.untaken == 0) std::erase(shared_, &task);
  worker.task = &task;
  occupy(worker, task.cost->shared / (task.cost->pieces * task.cost->phases));
}

SimulatedAgent::Task& SimulatedAgent::take_task(const Worker& worker) {
  auto victim = workers_.begin() + (&worker - workers_.data());
  while (victim->queue.size() == 0) {
    if (++victim == workers_.end()) victim = workers_.begin();
  }
  --queued_;
  return static_cast<Task&>(victim->queue.pop());
}

}  // namespace tileyard
