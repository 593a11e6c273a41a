// Which agents work on which fronts.
#pragma once

#include "kernels/tile/sparse/front.h"

namespace tileyard::sparse {

// Neighbouring members of a team.
struct Crew {
  int first = 0;
  int size = 1;

  bool has(int rank) const { return rank >= first && rank < first + size; }
  // Panels are dealt forth and back, because each has less work than the one before.
  int owner_of(Index panel) const {
    const auto turn = static_cast<int>(panel % (Index{2} * size));
    return first + (turn < size ? turn : 2 * size - 1 - turn);
  }
  bool operator==(const Crew&) const = default;
};

// Proportional mapping: a front's agents are divided among its children by the work in their subtrees, until
// a subtree has one agent. A child's crew is part of its parent's. Every member computes the same, and it
// does not change afterwards.
class FrontMapping {
 public:
  FrontMapping(std::span<const Front> fronts, int members, Index tile);

  // Ascending.
  std::span<const Index> children(Index front) const {
    return std::span(children_).subspan(child_starts_[front + 1],
                                        child_starts_[front + 2] - child_starts_[front + 1]);
  }
  const Crew& crew(Index front) const { return crews_[front]; }

 private:
  std::vector<Index> child_starts_;  // the roots count as the children of front -1
  std::vector<Index> children_;
  std::vector<Crew> crews_;
};

}  // namespace tileyard::sparse
