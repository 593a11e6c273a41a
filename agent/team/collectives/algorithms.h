// The collectives' algorithms. Each ends with nothing of its own under way.
#pragma once

#include <algorithm>

#include "agent/team/collectives/roster.h"
#include "agent/team/collectives/steps.h"
#include "agent/team/collectives/traffic.h"

namespace tileyard::collectives {

// What an algorithm works with. A team has one, for its collectives in turn. One thread at a time.
struct Stage {
  Roster roster;
  Traffic traffic;
  std::function<void(const Error&)> fail;
  std::vector<std::byte> spare = {};

  // Valid until the next call. The algorithms ask for at most two chunks.
  MutableBytes scratch(Index bytes) {
    if (std::ssize(spare) < bytes) spare.resize(bytes);
    return std::span(spare).first(bytes);
  }
  // A large message goes through a tree in pieces of this size, so that all levels work at once.
  Index chunk_bytes() const { return Index{roster.one_host() ? 256 : 1024} << 10; }
  // Whether each member should talk to each other one directly, where a tree would also do.
  bool flat() const { return roster.one_host() || roster.size() <= 4; }
};

// At most `bytes` of a buffer, from `offset`, which may lie past its end.
template <class Span>
Span piece(Span buffer, Index offset, Index bytes) {
  offset = std::min<Index>(offset, std::ssize(buffer));
  return buffer.subspan(offset, std::min<Index>(bytes, std::ssize(buffer) - offset));
}

// Does nothing if they are the same.
void copy(Bytes from, MutableBytes to);

Steps barrier(Stage& stage);
// The root gives `in`, and the others `out`.
Steps spread(Stage& stage, const Tree& tree, Bytes in, MutableBytes out);
Steps broadcast(Stage& stage, const Call& call);
Steps scatter(Stage& stage, const Call& call);
Steps gather(Stage& stage, const Call& call);
Steps allgather(Stage& stage, const Call& call);
Steps exchange(Stage& stage, const Call& call);
Steps exchange_in_place(Stage& stage, const Call& call);
Steps exchange_merge(Stage& stage, const Call& call);
Steps permute(Stage& stage, const Call& call);
Steps vector_copy(Stage& stage, const Call& call);
Steps reduce(Stage& stage, const Call& call);
Steps allreduce(Stage& stage, const Call& call);
Steps prefix_reduce(Stage& stage, const Call& call);

}  // namespace tileyard::collectives
