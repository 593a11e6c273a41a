// A lock for a few instructions' worth of work.
#pragma once

#include <sched.h>

#include <atomic>

namespace tileyard {

inline constexpr std::size_t kCacheLine = 64;

inline void relax_cpu() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// Yields when the wait is long, because the holder may share the waiter's core.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins < 100)
          relax_cpu();
        else
          sched_yield();
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace tileyard
