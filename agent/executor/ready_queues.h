// One job's tasks that can run now: a queue for each worker.
#pragma once

#include <span>

#include "agent/executor/job_task.h"
#include "agent/pool/worker.h"
#include "core/plan/ready_line.h"

namespace tileyard {

// Any thread may call. The job's window bounds the queues.
class ReadyQueues {
 public:
  explicit ReadyQueues(int workers) : queues_(workers) {}

  void push(int worker, std::span<JobTask* const> tasks);
  // Appends up to `most` tasks, the most urgent last, from the worker's own queue or else from its nearest
  // neighbour's. It takes several only from a queue with twice as many for each worker.
  bool take(const Worker& worker, std::size_t most, std::vector<JobTask*>& tasks);
  // One of the least urgent of the longest queue, or null.
  JobTask* take_spare();
  std::size_t size(int worker) const { return queues_[worker].size.load(std::memory_order_relaxed); }
  bool empty() const;

 private:
  struct alignas(kCacheLine) Queue {
    SpinLock lock;
    std::atomic<std::uint32_t> size{0};
    ReadyLine tasks;
  };

  bool take_from(Queue& queue, std::size_t most, std::vector<JobTask*>& tasks) const;

  std::vector<Queue> queues_;
};

}  // namespace tileyard
