// Which indices of a target land in one tile of a source, when a copy selects start, start + step, ...
#pragma once

#include <tileyard/types.h>

#include <algorithm>

namespace tileyard {

// The integers from `begin` up to, but without, `end`.
struct Interval {
  Index begin;
  Index end;

  Index size() const { return std::max<Index>(end - begin, 0); }
};

struct Progression {
  Index start;
  Index step;  // not zero

  Index operator[](Index k) const { return start + k * step; }

  // Those k of `candidates` whose terms lie in `terms`.
  Interval within(Interval terms, Interval candidates) const {
    const Index stride = step > 0 ? step : -step;
    const Index near = step > 0 ? terms.begin - start : start - (terms.end - 1);
    const auto first_reaching = [&](Index distance) {
      return distance <= 0 ? 0 : (distance - 1) / stride + 1;
    };
    return {std::max(candidates.begin, first_reaching(near)),
            std::min(candidates.end, first_reaching(near + terms.size()))};
  }
};

}  // namespace tileyard
