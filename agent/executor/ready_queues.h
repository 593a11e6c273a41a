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
  // neighbour's. It leaves half of a queue for others.
  bool take(const Worker& worker, std::size_t most, std::vector<JobTask*>& tasks);
  bool empty() const;

 private:
  struct Entry {
    Index priority;
    std::uint64_t number;
    JobTask* task;

    bool operator<(const Entry& other) const {
      return priority != other.priority ? priority < other.priority : number > other.number;
    }
  };
  struct alignas(kCacheLine) Queue {
    SpinLock lock;
    std::atomic<bool> filled{false};
    std::vector<Entry> heap;
  };

  static bool take_from(Queue& queue, std::size_t most, std::vector<JobTask*>& tasks);

  std::vector<Queue> queues_;
};

}  // namespace tileyard
