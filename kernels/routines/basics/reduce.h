// Reduces an array to one number, in an order that depends on tile indices alone.
#pragma once

#include <tileyard/flow.h>

#include <functional>

#include "kernels/tile/reductions/fold.h"

namespace tileyard {

// For each tile of the loop, `measure(loop, out)` adds a task that writes a number to `out`, a 1 x 1 float64
// tile with the same owner. With `lower_only`, tiles above the diagonal are left out. Waits for the folded
// numbers. A survey gives `assumed`, and an array with no tiles gives 0, or infinity for Fold::min.
double reduce(Flow& flow, const Array& a, Fold how, double assumed,
              const std::function<void(const Loop& loop, RunningTiles out)>& measure,
              bool lower_only = false);

// Calls visit(part) for consecutive parts of `span` that are short enough to be one task's range.
template <class Visit>
void for_each_part(Span span, const Visit& visit) {
  constexpr Index kMostTiles = 64;
  for (Index k = span.begin; k < span.end; k += kMostTiles)
    visit(Span{k, std::min(k + kMostTiles, span.end)});
}

}  // namespace tileyard
