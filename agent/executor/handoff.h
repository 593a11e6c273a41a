// How a task gets from a job's driver to one worker and back, with few cache misses and no lock.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "agent/executor/job_task.h"
#include "agent/pool/spin_lock.h"

namespace tileyard {

// Asks for all lines at once, where reading would miss them one after another. Any address will do.
inline void prefetch(const void* first, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  for (std::uintptr_t line = address & ~(kCacheLine - 1); line < address + bytes; line += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const void*>(line));
}

// Where a worker that has nothing to run waits for a task. It gets a copy of the call: reading the record
// would take that, and by the processor's prefetching its neighbours, out of the driver's cache.
class alignas(kCacheLine) Handoff {
 public:
  // The worker's. It must close what it opens, and run the task that this returns, if any.
  void open() { state_.store(State::open, std::memory_order_release); }
  JobTask* close() {
    State state = state_.load(std::memory_order_acquire);
    if (state == State::open && state_.compare_exchange_strong(state, State::closed)) return nullptr;
    prefetch(values_.data(), value_count_ * sizeof(ty_value));
    for (const std::byte* tile : std::span(tiles_).first(tile_count_)) prefetch(tile, 1);
    return task_;
  }
  // Gives a fresh `copy` what it takes to run that task, but no stamps. Call it before the next `open`.
  const JobTask& unpack(JobTask& copy) const {
    copy.call.kernel = kernel_;
    copy.call.context = context_;
    copy.call.line = line_;
    copy.accesses.resize(tile_count_, boost::container::default_init);
    for (std::size_t i = 0; i < tile_count_; ++i) copy.accesses[i] = {.data = tiles_[i]};
    copy.call.values.assign(values_.begin(), values_.begin() + value_count_);
    return copy;
  }

  // Any thread's.
  bool is_open() const { return state_.load(std::memory_order_acquire) == State::open; }

  // The driver's. False if nobody waits, or the call is too large.
  bool give(JobTask& task) {
    if (!is_open() || task.call.values.size() > kRoom || task.accesses.size() > kRoom) return false;
    std::ranges::copy(task.call.values, values_.begin());
    std::ranges::transform(task.accesses, tiles_.begin(), &Access::data);
    task_ = &task;
    kernel_ = task.call.kernel;
    context_ = task.call.context;
    line_ = task.call.line;
    value_count_ = task.call.values.size();
    tile_count_ = task.accesses.size();
    State state = State::open;
    return state_.compare_exchange_strong(state, State::filled);
  }

 private:
  enum class State : std::uint8_t { closed, open, filled };
  static constexpr std::size_t kRoom = 8;

  std::atomic<State> state_{State::closed};
  std::uint8_t value_count_ = 0;
  std::uint8_t tile_count_ = 0;
  std::int32_t line_ = 0;
  JobTask* task_ = nullptr;
  const ty_kernel* kernel_ = nullptr;
  const void* context_ = nullptr;
  std::array<std::byte*, kRoom> tiles_{};
  alignas(kCacheLine) std::array<ty_value, kRoom> values_{};
};

// One worker's finished tasks, until a driver collects them.
class Returns {
 public:
  static constexpr std::uint64_t kSlots = 64;

  // The worker's. Takes all of them or none.
  bool put(std::span<const FinishedTask> tasks) {
    if (put_ + tasks.size() - known_taken_ > kSlots) known_taken_ = taken_.load(std::memory_order_acquire);
    if (put_ + tasks.size() - known_taken_ > kSlots) return false;
    for (const FinishedTask& task : tasks) {
      Slot& slot = slots_[put_ % kSlots];
      slot.task = task;
      slot.mark.store(++put_, std::memory_order_release);
    }
    return true;
  }

  // The driver's. Appends to `tasks`.
  void take(std::vector<FinishedTask>& tasks) {
    std::uint64_t next = taken_.load(std::memory_order_relaxed);
    for (; holds(next); ++next) tasks.push_back(slots_[next % kSlots].task);
    taken_.store(next, std::memory_order_release);
  }

  // Any thread's. It may miss tasks while a driver is taking others.
  bool filled() const { return holds(taken_.load()); }

 private:
  struct alignas(kCacheLine / 2) Slot {
    FinishedTask task;
    std::atomic<std::uint64_t> mark{0};  // one more than its position in the stream
  };

  bool holds(std::uint64_t position) const { return slots_[position % kSlots].mark.load() == position + 1; }

  alignas(kCacheLine) std::uint64_t put_ = 0;
  std::uint64_t known_taken_ = 0;
  alignas(kCacheLine) std::atomic<std::uint64_t> taken_{0};
  alignas(kCacheLine) std::array<Slot, kSlots> slots_;
};

}  // namespace tileyard
