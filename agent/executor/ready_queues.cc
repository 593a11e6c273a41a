#include "agent/executor/ready_queues.h"

#include <algorithm>
#include <mutex>

namespace tileyard {

void ReadyQueues::push(int worker, std::span<JobTask* const> tasks) {
  Queue& queue = queues_[worker];
  const std::scoped_lock lock(queue.lock);
  for (JobTask* task : tasks) {
    queue.heap.push_back({task->priority, task->number, task});
    std::push_heap(queue.heap.begin(), queue.heap.end());
  }
  queue.filled.store(!queue.heap.empty(), std::memory_order_relaxed);
}

bool ReadyQueues::take(const Worker& worker, std::size_t most, std::vector<JobTask*>& tasks) {
  return take_from(queues_[worker.index], most, tasks) ||
         std::ranges::any_of(worker.neighbours,
                             [&](int neighbour) { return take_from(queues_[neighbour], most, tasks); });
}

bool ReadyQueues::take_from(Queue& queue, std::size_t most, std::vector<JobTask*>& tasks) {
  if (!queue.filled.load(std::memory_order_relaxed)) return false;
  const std::scoped_lock lock(queue.lock);
  const std::size_t count = std::min(most, (queue.heap.size() + 1) / 2);
  tasks.resize(tasks.size() + count);
  for (std::size_t i = 1; i <= count; ++i) {
    std::pop_heap(queue.heap.begin(), queue.heap.end());
    tasks[tasks.size() - i] = queue.heap.back().task;
    queue.heap.pop_back();
  }
  queue.filled.store(!queue.heap.empty(), std::memory_order_relaxed);
  return count > 0;
}

bool ReadyQueues::empty() const {
  return std::ranges::none_of(
      queues_, [](const Queue& queue) { return queue.filled.load(std::memory_order_relaxed); });
}

}  // namespace tileyard
