#include "agent/pool/subtasks.h"

#include <cstring>

namespace tileyard {
namespace {

// Added to a group's count while its owner waits.
constexpr std::int64_t kJoining = std::int64_t{1} << 62;

}  // namespace

void SubtaskDeque::push_back(const Subtask& subtask) {
  const std::scoped_lock lock(lock_);
  const std::uint32_t size = size_.load(std::memory_order_relaxed);
  ring_[(front_ + size) % kCapacity] = subtask;
  size_.store(size + 1, std::memory_order_relaxed);
}

bool SubtaskDeque::pop_back(Subtask& subtask, const JoinCounter* group) {
  if (empty()) return false;
  const std::scoped_lock lock(lock_);
  const std::uint32_t size = size_.load(std::memory_order_relaxed);
  const Subtask& back = ring_[(front_ + size - 1) % kCapacity];
  if (size == 0 || (group != nullptr && back.group != group)) return false;
  subtask = back;
  size_.store(size - 1, std::memory_order_relaxed);
  return true;
}

bool SubtaskDeque::pop_front(Subtask& subtask) {
  if (empty()) return false;
  const std::scoped_lock lock(lock_);
  const std::uint32_t size = size_.load(std::memory_order_relaxed);
  if (size == 0) return false;
  subtask = ring_[front_++ % kCapacity];
  size_.store(size - 1, std::memory_order_relaxed);
  return true;
}

bool spawn(Pool& pool, JoinCounter& group, ty_subtask_fn run, std::span<const std::byte> closure) {
  Subtask subtask{run, &group, Worker::current()->serving, {}};
  std::memcpy(subtask.closure.data(), closure.data(), closure.size());
  group.unfinished.fetch_add(1, std::memory_order_relaxed);
  // The spawner steps aside until the deque has drained. Running the subtask on top of it would deadlock if
  // the subtask waited for something that the spawner does later.
  while (Worker::current()->subtasks.full()) {
    if (!pool.can_suspend()) {
      run_subtask(pool, subtask);
      return false;
    }
    pool.suspend([&pool](Coroutine& stack) { pool.resume(stack); });
  }
  Worker::current()->subtasks.push_back(subtask);
  pool.doorbell().ring();
  return true;
}

void join(Pool& pool, JoinCounter& group) {
  while (group.unfinished.load(std::memory_order_acquire) > 0) {
    Subtask subtask;
    if (Worker::current()->subtasks.pop_back(subtask, &group)) {
      run_subtask(pool, subtask);
      continue;
    }
    pool.suspend([&](Coroutine& stack) {
      group.joiner = &stack;
      if (group.unfinished.fetch_add(kJoining) == 0) pool.resume(stack);
    });
    group.unfinished.fetch_sub(kJoining);
  }
}

void run_subtask(Pool& pool, Subtask& subtask) {
  subtask.run(subtask.closure.data());
  JoinCounter& group = *subtask.group;
  if (group.unfinished.fetch_sub(1) == kJoining + 1) pool.resume(*group.joiner);
}

}  // namespace tileyard
