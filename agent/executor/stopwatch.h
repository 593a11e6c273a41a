// A clock that is cheap enough to read round the shortest task, for choices of policy alone.
#pragma once

#include <algorithm>

#include "agent/pool/clock.h"

namespace tileyard {

// It may be out by a factor of two. Should it run backwards, on another core, a second has passed.
class Stopwatch {
 public:
  // At most a second.
  Nanoseconds elapsed() const {
    const std::uint64_t passed = std::min(ticks() - start_, kTicksInASecond);
    return static_cast<Nanoseconds>(passed * kSecond / kTicksInASecond);
  }

 private:
#ifdef __x86_64__
  static constexpr std::uint64_t kTicksInASecond = 2'500'000'000;
  static std::uint64_t ticks() { return __builtin_ia32_rdtsc(); }
#else
  static constexpr std::uint64_t kTicksInASecond = kSecond;
  static std::uint64_t ticks() { return now(); }
#endif

  std::uint64_t start_ = ticks();
};

}  // namespace tileyard
