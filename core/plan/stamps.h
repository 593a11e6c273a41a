// Numbers that tell the versions of tiles apart, so that a kernel can know elements that it has seen before.
#pragma once

#include <atomic>
#include <cstdint>

namespace tileyard {

// For one thread at a time. No number is 0, and none is given twice in a process.
class Stamps {
 public:
  std::uint64_t next() {
    if (++last_ % kBlock == 0) [[unlikely]]
      last_ = blocks_.fetch_add(1, std::memory_order_relaxed) * kBlock;
    return last_;
  }

 private:
  static constexpr std::uint64_t kBlock = 1 << 16;
  static inline std::atomic<std::uint64_t> blocks_{1};

  std::uint64_t last_ = kBlock - 1;
};

}  // namespace tileyard
