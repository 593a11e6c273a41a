// A long sum over tiles as several chains that run side by side. Index x adds to lane x mod the number of
// lanes, which follows from the shape, so that the order of the terms is the same on any cluster.
#pragma once

#include <tileyard/loop.h>

#include <algorithm>

namespace tileyard {

// For chains of about 8 to 16 terms. It is a multiple of the usual sides of grids, and a lane then lies with
// all the tiles that add to it.
inline Index lane_count(Index terms) {
  if (terms <= 32) return std::clamp<Index>(terms, 1, 4);
  return terms <= 320 ? 24 : 96 * ((terms + 1535) / 1536);
}

// Calls visit(part, shift, fresh) for parts of `all`, in order. An index of the part, less `shift`, is its
// lane, and with `fresh` it is that lane's first.
template <class Visit>
void for_each_round(Span all, Index lanes, const Visit& visit) {
  for (Index first = all.begin; first < all.end;) {
    const bool fresh = first < all.begin + lanes;
    const Index shift = first / lanes * lanes,
                end = std::min({shift + lanes, all.end, fresh ? all.begin + lanes : all.end});
    visit(Span{first, end}, shift, fresh);
    first = end;
  }
}

// The lanes that the indices of `all` add to, in two spans.
inline std::pair<Span, Span> lanes_of(Span all, Index lanes) {
  const Index first = all.begin % lanes, end = first + std::clamp<Index>(all.end - all.begin, 0, lanes);
  return {{first, std::min(end, lanes)}, {0, std::max<Index>(end - lanes, 0)}};
}

}  // namespace tileyard
