// Tasks that wait for a signal or for a time.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "agent/pool/clock.h"
#include "agent/pool/coroutine.h"

namespace tileyard {

class Pool;

// Any thread may call, unless a method says otherwise.
class Parking {
 public:
  // Set once. It must outlive its waits.
  struct Signal {
    std::atomic<bool> set{false};
  };

  explicit Parking(Pool& pool) : pool_(pool) {}

  // On a worker: gives it up until the signal is set, the deadline passes, or `abandon` is set and announced.
  void wait(const Signal& signal, Nanoseconds deadline, const std::atomic<bool>& abandon);
  void set(Signal& signal);
  // Call after setting the flag.
  void announce(const std::atomic<bool>& abandon);

  // Resumes the tasks whose deadline has passed.
  void expire() {
    if (deadline() != kNever && deadline() <= now()) expire_slowly();
  }
  Nanoseconds deadline() const { return deadline_.load(std::memory_order_relaxed); }

 private:
  struct Wait;
  using BySignal = std::multimap<const Signal*, Wait*>;
  using ByDeadline = std::multimap<Nanoseconds, Wait*>;
  struct Wait {
    Coroutine* stack;
    const std::atomic<bool>* abandon;
    BySignal::iterator by_signal;
    ByDeadline::iterator by_deadline;
  };

  void expire_slowly();
  void end(const Wait& wait);

  Pool& pool_;
  std::atomic<Nanoseconds> deadline_{kNever};
  std::mutex mutex_;
  BySignal by_signal_;
  ByDeadline by_deadline_;
};

}  // namespace tileyard
