// A real planner, with workers that only let simulated time pass, and memory that is only counted.
#pragma once

#include "agent/simulation/links.h"
#include "agent/simulation/replay.h"
#include "agent/simulation/simulated_disk.h"
#include "core/plan/ready_line.h"

namespace tileyard {

// What a task of its own costs an agent beyond the kernel: once to plan it, and again to run and retire it.
inline constexpr double kTaskSeconds = 0.15e-6;

// What the agents of one simulation share.
struct SimulatedCluster {
  const Conditions& conditions;
  const RecordedFlow& flow;
  double call_seconds;  // that an agent takes to look at a call
  Agenda agenda;
  Links links{agenda, conditions};
};

// One thread. It follows the executor: each worker has a ready queue and steals when that is empty, a task
// goes to the queue of the worker that made it ready, and one worker at a time expands, between tasks. A
// worker helps with the subtasks of another before it takes a new task.
class SimulatedAgent final : private Port, private LoanPort, private Links::Node {
 public:
  SimulatedAgent(SimulatedCluster& cluster, AgentId self, const PlannerLimits& limits);

  void start() { wake_workers(); }
  bool done() const { return replay_.ended() && planner_.quiet(); }
  double expansion_seconds() const { return expansion_seconds_; }
  TileStore::Totals disk_traffic() const { return disk_.store().totals(); }
  Index most_copy_bytes() const { return most_copy_bytes_; }

 private:
  struct Task : PlannedTask {
    const TaskCost* cost = nullptr;            // null for a read
    std::int32_t untaken = 0, unfinished = 0;  // of the present phase's pieces
    std::int32_t phases = 0;                   // still to begin
  };
  struct Worker final : Alarm {
    void ring() override { agent->finish(*this); }

    SimulatedAgent* agent = nullptr;
    ReadyLine queue;         // bounded by the window
    Task* task = nullptr;    // null while it expands
    std::int32_t turns = 0;  // at expanding, since its last task
  };

  PlannedTask* new_task(bool grant) override;
  void delete_task(PlannedTask& task) override { tasks_.give_back(static_cast<Task&>(task)); }
  void run(PlannedTask& task) override { ready_.push_back(&static_cast<Task&>(task)); }
  void send(AgentId to, const Notice& notice) override { cluster_.links.send(self_, to, notice); }
  RemoteAddress expose(AgentId /*peer*/, std::byte* /*data*/) override { return {}; }
  bool maps(AgentId /*owner*/) const override { return false; }
  std::byte* map(const Copy& /*copy*/) override { return nullptr; }
  void fetch(Copy& copy) override { cluster_.links.transfer(self_, copy, false); }
  void write_back(Copy& copy) override { cluster_.links.transfer(self_, copy, true); }
  std::shared_ptr<TileSet> create(const Layout& layout) override { return disk_.store().create(layout); }
  std::byte* allocate(Index bytes) override;
  void free(std::byte* /*data*/, Index bytes) override { copy_bytes_ -= bytes; }
  StoreAnswer on_stored(std::function<void()> then) override;
  bool widen_pins(Index /*bytes*/) override { return true; }
  void fail(Trouble trouble, const std::string& message) override;

  PlannedTask* take_spare() override;
  double flops_of(const PlannedTask& task) override { return static_cast<const Task&>(task).cost->flops; }
  double link_rate() const override { return 1 / cluster_.conditions.seconds_to_move(1); }
  std::string describe(const PlannedTask& task) override;
  PlannedTask* new_borrowed(std::string_view description) override;

  void receive(AgentId from, const Notice& notice) override;
  void transferred(Copy& copy) override;

  void finish(Worker& worker);
  // Null for news from the network, which goes to each worker in turn.
  void hand_out(Worker* worker);
  void wake_workers();
  // These keep the worker busy.
  void begin(Worker& worker, Task& task);
  void begin_phase(Worker& worker, Task& task);
  void take_piece(Worker& worker, Task& task);
  void occupy(Worker& worker, double seconds) {
    cluster_.agenda.set(cluster_.agenda.now() + seconds, worker);
  }
  void employ(Worker& worker);
  Task& take_task(const Worker& worker);
  bool may_expand() const { return !expanding_ && replay_.runnable(); }

  SimulatedCluster& cluster_;
  const AgentId self_;
  Recycler<Task> tasks_;
  std::vector<Worker> workers_;
  std::vector<Worker*> idle_;
  std::vector<Task*> ready_;
  std::vector<Task*> expanded_;  // ready at the end of the present turn
  std::vector<Task*> shared_;    // with untaken pieces
  Index queued_ = 0;
  std::size_t next_worker_ = 0;
  bool expanding_ = false;
  double expansion_seconds_ = 0;
  std::byte every_copy_{};
  Index copy_bytes_ = 0;
  Index most_copy_bytes_ = 0;
  SimulatedDisk disk_;
  Claim claim_;
  std::vector<std::function<void()>> answers_;  // of the store
  Planner planner_;
  Replay replay_;
};

}  // namespace tileyard
