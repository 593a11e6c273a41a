// Lets the cache misses of scattered operations on one host overlap.
#pragma once

#include <tileyard/team/member.h>

namespace tileyard {

// Starts to bring the element into the cache, for an operation that comes a few dozen later. It is only a
// hint: for another host's memory, or for a bad pointer, it does nothing.
template <class T>
[[gnu::always_inline]] inline void prefetch(const Member& member, const GlobalPtr<T>& pointer) {
  if (const T* data = member.try_near(pointer)) __builtin_prefetch(data, std::is_const_v<T> ? 0 : 1);
}

}  // namespace tileyard
