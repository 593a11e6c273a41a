#include "agent/executor/ready_queues.h"

#include <algorithm>
#include <mutex>

namespace tileyard {

void ReadyQueues::push(int worker, std::span<JobTask* const> tasks) {
  Queue& queue = queues_[worker];
  const std::scoped_lock lock(queue.lock);
  for (JobTask* task : tasks) queue.tasks.push(*task);
  queue.size.store(queue.tasks.size(), std::memory_order_relaxed);
}

bool ReadyQueues::take(const Worker& worker, std::size_t most, std::vector<JobTask*>& tasks) {
  return take_from(queues_[worker.index], most, tasks) ||
         std::ranges::any_of(worker.neighbours,
                             [&](int neighbour) { return take_from(queues_[neighbour], most, tasks); });
}

bool ReadyQueues::take_from(Queue& queue, std::size_t most, std::vector<JobTask*>& tasks) const {
  if (queue.size.load(std::memory_order_relaxed) == 0) return false;
  const std::scoped_lock lock(queue.lock);
  const std::size_t size = queue.size.load(std::memory_order_relaxed);
  if (size == 0) return false;
  const std::size_t count = std::clamp<std::size_t>(size / (2 * queues_.size()), 1, most);
  tasks.resize(tasks.size() + count);
  for (std::size_t i = 1; i <= count; ++i)
    tasks[tasks.size() - i] = &static_cast<JobTask&>(queue.tasks.pop());
  queue.size.store(size - count, std::memory_order_relaxed);
  return true;
}

JobTask* ReadyQueues::take_spare() {
  Queue& queue = *std::ranges::max_element(
      queues_, {}, [](const Queue& candidate) { return candidate.size.load(std::memory_order_relaxed); });
  const std::scoped_lock lock(queue.lock);
  const std::uint32_t size = queue.size.load(std::memory_order_relaxed);
  if (size == 0) return nullptr;
  queue.size.store(size - 1, std::memory_order_relaxed);
  return &static_cast<JobTask&>(queue.tasks.pop_spare());
}

bool ReadyQueues::empty() const {
  return std::ranges::all_of(
      queues_, [](const Queue& queue) { return queue.size.load(std::memory_order_relaxed) == 0; });
}

}  // namespace tileyard
