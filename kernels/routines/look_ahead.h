// What the factorisations share in how they order a step.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Whether the tasks that lead from one panel to the next are to be shared with idle workers. That costs
// little if they are a small part of all, and is worth it for a thin matrix that is work for many nodes.
inline bool splits_urgent_tasks(const Array& a) {
  return std::min(a.tile_rows(), a.tile_cols()) >= 48 || a.tile_rows() >= 1024;
}

// Brings a block of columns through all the panels that reach it, and factors those that lie in it. The
// blocks must come from left to right. Panel k + 1 enters the flow as soon as its column is up to date, so
// that it is inside any window. It calls factor(k) and update(k, columns, urgent).
template <class Factor, class Update>
void eliminate(Index panels, Span block, const Factor& factor, const Update& update) {
  const Index end = std::min(block.end, panels);
  if (block.begin == 0 && end > 0) factor(0);
  for (Index k = 0; k < end; ++k) {
    const Index rest = std::clamp(k + 2, block.begin, block.end);
    if (k + 1 >= block.begin) {
      update(k, Span{k + 1, rest}, true);
      if (k + 1 < end) factor(k + 1);
    }
    update(k, Span{rest, block.end}, false);
  }
}

// Calls visit(part) for a few parts of these tile columns. While one waits for other agents, the next has
// work. A job that pages would read the panel again for each, and so has one.
template <class Visit>
void for_each_part(const Flow& flow, Span columns, const Visit& visit) {
  const Index width = columns.end - columns.begin,
              blocks = std::min<Index>(width, flow.cache_bytes() > 0 ? 1 : 4);
  for (Index block = 0; block < blocks; ++block)
    visit(Span{columns.begin + width * block / blocks, columns.begin + width * (block + 1) / blocks});
}

}  // namespace tileyard
