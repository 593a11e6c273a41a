#include "agent/executor/ready_queues.h"

#include <algorithm>
#include <mutex>

namespace tileyard {

void ReadyQueues::push(int worker, std::span<JobTask* const> tasks) {
  Queue& queue = queues_[worker];
  const std::scoped_lock lock(queue.lock);
  if (2 * queue.gone >= queue.line.size())
    queue.line.erase(queue.line.begin(), queue.line.begin() + std::exchange(queue.gone, 0));
  for (JobTask* task : tasks) {
    const Entry entry{task->urgency(), task};
    if (queue.line.empty() || entry < queue.line.back()) {
      queue.line.emplace_back(task->urgency(), task);
    } else {
      queue.heap.push_back(entry);
      std::push_heap(queue.heap.begin(), queue.heap.end());
    }
  }
  queue.size.store(queue.line.size() - queue.gone + queue.heap.size(), std::memory_order_relaxed);
}

JobTask* ReadyQueues::Queue::pop() {
  if (heap.empty() || (gone < line.size() && heap.front() < line[gone])) return line[gone++].task;
  JobTask* task = heap.front().task;
  std::pop_heap(heap.begin(), heap.end());
  heap.pop_back();
  return task;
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
  for (std::size_t i = 1; i <= count; ++i) tasks[tasks.size() - i] = queue.pop();
  queue.size.store(size - count, std::memory_order_relaxed);
  return true;
}

bool ReadyQueues::empty() const {
  return std::ranges::all_of(
      queues_, [](const Queue& queue) { return queue.size.load(std::memory_order_relaxed) == 0; });
}

}  // namespace tileyard
