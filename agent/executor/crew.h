// The workers' way through one job: who runs which ready task, and who drives the planner.
#pragma once

#include "agent/executor/handoff.h"
#include "agent/executor/job_port.h"
#include "agent/executor/ready_queues.h"
#include "agent/executor/stopwatch.h"

namespace tileyard {

// After a long task, a worker drives the planner itself. But moving the planner's records to another core
// takes about a microsecond. So while tasks are brief, the worker that drove last, the lead, goes on driving,
// and the others follow: they leave their finished tasks for it, and drive only once it has kept them
// waiting. Tasks that take less than a few cache misses are not worth moving either, and stay with the lead
// for as long as it makes headway.
//
// Any worker may call, except where a method says "driver".
class Crew {
 public:
  Crew(Job& job, const JobResources& resources, bool trace);

  // As in WorkSource.
  bool work(Worker& worker);
  void interrupted(Worker& worker);
  // Any thread.
  bool has_ready_tasks() const { return !queues_.empty(); }
  bool has_returns() const;
  // As in Job.
  const ty_kernel* kernel_on(const Worker& worker) const;

  // Driver.
  void lead(const Worker& worker);
  // Whether the worker has so much to run that the program had better wait.
  bool supplied(const Worker& worker) const;
  bool starved(const Worker& worker) const;
  void set_expanding(const Worker& worker, bool expanding) { lanes_[worker.index].expanding = expanding; }
  // Appends the tasks that a follower has left. False if there are none.
  bool collect(int worker, std::vector<FinishedTask>& tasks);
  // Those that no worker is waiting for join the queue of `worker`. The `hungry` one, if any, is the caller.
  void hand_out(std::span<JobTask*> tasks, int worker, const Worker* hungry);
  // Once the job is quiet. Returns how many events were not recorded.
  Index take_trace(std::vector<TaskEvent>& events);

 private:
  enum class Pace : std::uint8_t { tiny, brief, lasting };

  // On a page of its own, where a processor's prefetching ends.
  struct alignas(4096) Lane {
    // A worker's own.
    std::vector<JobTask*> taken;
    std::vector<FinishedTask> finished;
    std::size_t batch = 1;
    Nanoseconds task_time = 0;   // in its last batch
    Nanoseconds usual_time = 0;  // in its last few, with long tasks counted short
    Stopwatch uncollected;       // since its returns were last seen empty
    std::atomic<const ty_kernel*> last_kernel{nullptr};
    bool handed = false;  // the one task taken came through the handoff
    bool expanding = false;
    EventLog<TaskEvent> events;

    Handoff handoff;
    Returns returns;
  };

  enum class Search : std::uint8_t { found, none, must_drive };

  // Whether spinning for another worker is of use, and keeps neither a job nor a worker from the core.
  bool may_linger(const Worker& worker) const;
  bool follows(const Worker& worker) const;
  // These leave the tasks in the worker's lane.
  Search find_as_follower(Worker& worker);
  bool find_as_driver(Worker& worker);
  Search await_task(Lane& lane);
  bool lead_makes_headway() const;
  bool leave_returns(Lane& lane);
  // These return the worker that they end on, which is another if a task has waited.
  Worker& run_batch(Worker& first);
  Worker& run(Lane& lane, JobTask& task, const JobTask& copy);
  void put_back(const Worker& worker);

  Job& job_;
  Pool& pool_;
  const Network& network_;
  const bool trace_;
  ReadyQueues queues_;
  std::vector<Lane> lanes_;

  // The driver writes these, and seldom.
  alignas(kCacheLine) std::atomic<int> lead_{0};
  // The last to have led for long, whose cache has the window. It takes the lead back after an absence.
  std::atomic<int> usual_lead_{-1};
  std::atomic<Pace> pace_{Pace::lasting};

  alignas(kCacheLine) std::atomic<std::uint64_t> turns_{0};
  std::uint64_t last_long_turn_ = 0;
  std::uint64_t first_turn_of_lead_ = 0;
};

}  // namespace tileyard
