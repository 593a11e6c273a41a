// How the workers share one job's ready tasks.
#pragma once

#include "agent/executor/short_tasks.h"

namespace tileyard {

// A worker takes a ready task and runs it. Then it hands the task in, which means that it runs the job's
// planner unless another thread is at it, and so finds more tasks. ShortTasks makes exceptions to that for
// the sake of speed.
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
  ShortTasks& short_tasks() { return short_tasks_; }
  // As in Job.
  const ty_kernel* kernel_on(const Worker& worker) const;

  // Driver. Whether the worker has so much to run that the program had better wait, or has nothing at all.
  bool supplied(const Worker& worker) const;
  bool starved(const Worker& worker) const;
  void set_expanding(const Worker& worker, bool expanding) { lanes_[worker.index].expanding = expanding; }
  // Driver. Tasks that no worker is waiting for join the queue of `worker`. The `hungry` one, if any, is the
  // caller.
  void hand_out(std::span<JobTask*> tasks, int worker, const Worker* hungry);
  // Driver. As in LoanPort.
  JobTask* take_spare() { return queues_.take_spare(); }
  // Driver, once the job is quiet. Returns how many events were not recorded.
  Index take_trace(std::vector<TaskEvent>& events);

 private:
  // These put tasks in the worker's lane, or return false.
  bool find_tasks(Worker& worker);
  bool find_as_driver(Worker& worker);
  // These return the worker that they end on, which is another if a task has waited.
  Worker& run_batch(Worker& first);
  Worker& run(WorkerLane& lane, JobTask& task, const JobTask& copy);
  void put_back(const Worker& worker);

  Job& job_;
  Pool& pool_;
  const Network& network_;
  const bool trace_;
  ReadyQueues queues_;
  std::vector<WorkerLane> lanes_;
  ShortTasks short_tasks_;
};

}  // namespace tileyard
