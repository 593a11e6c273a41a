// A check for broken invariants that stays on in release builds. Input must never be able to reach one.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace tileyard {

inline void check(bool holds, const char* invariant,
                  std::source_location where = std::source_location::current()) {
  if (holds) [[likely]]
    return;
  (void)std::fprintf(stderr, "%s:%u: broken invariant: %s\n", where.file_name(), where.line(), invariant);
  std::abort();
}

}  // namespace tileyard
