// One job's tasks that can run now: a queue for each worker, ordered by priority and then by age.
#pragma once

#include <span>

#include "agent/executor/job_task.h"
#include "agent/pool/worker.h"

namespace tileyard {

// Any thread may call. The job's window bounds the queues.
class ReadyQueues {
 public:
  explicit ReadyQueues(int workers) : queues_(workers) {}

  void push(int worker, std::span<JobTask* const> tasks);
  // Appends up to `most` tasks, the most urgent last, from the worker's own queue or else from its nearest
  // neighbour's. It takes several only from a queue with twice as many for each worker.
  bool take(const Worker& worker, std::size_t most, std::vector<JobTask*>& tasks);
  std::size_t size(int worker) const { return queues_[worker].size.load(std::memory_order_relaxed); }
  bool empty() const;

 private:
  struct Entry : Urgency {
    JobTask* task;
  };
  // Most tasks come in the order in which they are to run. Those join a line, and spare the heap's sifting.
  struct alignas(kCacheLine) Queue {
    JobTask* pop();

    SpinLock lock;
    std::atomic<std::uint32_t> size{0};
    std::size_t gone = 0;  // from the front of the line
    std::vector<Entry> line;
    std::vector<Entry> heap;
  };

  bool take_from(Queue& queue, std::size_t most, std::vector<JobTask*>& tasks) const;

  std::vector<Queue> queues_;
};

}  // namespace tileyard
