// Where idle workers sleep. It may lie in shared memory, so that agents on one host can wake each other.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>

#include "agent/pool/clock.h"

namespace tileyard {

// Zeroed memory is a valid doorbell. Any thread of any process may call.
class Doorbell {
 public:
  // Call after making work visible. Costs no system call while nobody sleeps.
  void ring(int sleepers_to_wake = 1) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (sleepers_.load(std::memory_order_relaxed) > 0) wake(sleepers_to_wake);
  }

  // Sleeps until a ring or the deadline, unless there is work. It may also return for no reason.
  void sleep_unless(absl::FunctionRef<bool()> has_work, absl::FunctionRef<Nanoseconds()> deadline);

 private:
  void wake(int count);

  std::atomic<std::uint32_t> rings_{0};
  std::atomic<std::uint32_t> sleepers_{0};
};

}  // namespace tileyard
