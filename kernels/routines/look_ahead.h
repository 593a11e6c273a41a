// What the factorisations share in how they order a step.
#pragma once

#include <tileyard/value.h>

namespace tileyard {

// Whether the tasks that lead from one panel to the next are to be shared with idle workers. That costs
// little if they are a small part of all, and is worth it for a thin matrix that is work for many nodes.
inline bool splits_urgent_tasks(const Array& a) {
  return std::min(a.tile_rows(), a.tile_cols()) >= 48 || a.tile_rows() >= 1024;
}

// Calls visit(block) for a few blocks of these tile columns. While one waits for other agents, the next has
// work.
template <class Visit>
void for_each_block(Span columns, const Visit& visit) {
  const Index width = columns.end - columns.begin, blocks = std::min<Index>(width, 4);
  for (Index block = 0; block < blocks; ++block)
    visit(Span{columns.begin + width * block / blocks, columns.begin + width * (block + 1) / blocks});
}

}  // namespace tileyard
