// One thread of the pool, and the things that it runs.
#pragma once

#include <absl/functional/function_ref.h>
#include <tileyard/abi.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "agent/pool/clock.h"
#include "agent/pool/coroutine.h"
#include "agent/pool/spin_lock.h"

namespace tileyard {

struct Worker;
struct JoinCounter;

// A job, as the pool sees it. Any number of workers call at once.
class WorkSource {
 public:
  virtual ~WorkSource() = default;

  // Does a task's worth of work, if there is any. If the task waits, this returns on another worker.
  virtual bool work(Worker& worker) = 0;
  // Whoever makes this true must ring the pool's doorbell, or be a worker that goes on to look.
  virtual bool has_work() const = 0;
  // The task that `worker` is running is about to wait: whatever else the worker has taken must go back.
  virtual void interrupted(Worker& worker) = 0;

  double weight = 1;                 // its share of the cores
  std::atomic<Nanoseconds> used{0};  // time on the cores, divided by the weight
};

struct Subtask {
  ty_subtask_fn run;
  JoinCounter* group;
  WorkSource* source;
  alignas(8) std::array<std::byte, TY_SUBTASK_BYTES> closure;
};

// The owner works at the back, depth-first, and thieves take from the front.
class SubtaskDeque {
 public:
  static constexpr std::uint32_t kCapacity = 256;

  bool empty() const { return size_.load(std::memory_order_relaxed) == 0; }
  bool full() const { return size_.load(std::memory_order_relaxed) == kCapacity; }
  void push_back(const Subtask& subtask);
  // With a `group`, only a subtask of that group.
  bool pop_back(Subtask& subtask, const JoinCounter* group);
  bool pop_front(Subtask& subtask);

 private:
  SpinLock lock_;
  std::atomic<std::uint32_t> size_{0};
  std::uint32_t front_ = 0;
  std::array<Subtask, kCapacity> ring_;
};

// Its thread owns all but `subtasks` and the idle times.
struct alignas(kCacheLine) Worker {
  // The caller's, or null on a thread outside the pool. Ask again after anything that may have waited.
  static Worker* current();

  int index = 0;
  std::vector<int> neighbours;                // nearest first
  std::atomic<Nanoseconds> idle_time{now()};  // since the clock's epoch
  std::atomic<Nanoseconds> idle_since{kNever};

  std::vector<std::shared_ptr<WorkSource>> sources;  // a copy of the pool's
  std::uint64_t sources_version = 0;
  WorkSource* serving = nullptr;
  Nanoseconds serving_since = kNever;  // never while there is only one source

  // The stack that the thread is on, and what the thread does when it next leaves it.
  Coroutine* stack = nullptr;
  Coroutine* next_stack = nullptr;
  std::optional<absl::FunctionRef<void(Coroutine&)>> park;

  alignas(kCacheLine) SubtaskDeque subtasks;
};

}  // namespace tileyard
