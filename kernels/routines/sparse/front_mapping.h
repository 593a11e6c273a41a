// Which agents work on which fronts.
#pragma once

#include <memory_resource>

#include "kernels/tile/sparse/front.h"

namespace tileyard::sparse {

// The sides of a front and of its update, squared.
inline Index front_area(const Front& front) { return front.height * front.height; }
inline Index update_area(const Front& front) {
  return (front.height - front.pivots) * (front.height - front.pivots);
}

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
  FrontMapping(std::span<const Front> fronts, int members, Index tile, std::pmr::memory_resource* memory);

  // Ascending.
  std::span<const Index> children(Index front) const {
    return std::span(children_).subspan(child_starts_[front + 1],
                                        child_starts_[front + 2] - child_starts_[front + 1]);
  }
  const Crew& crew(Index front) const { return crews_[front]; }
  // The front's subtree runs from this one to itself.
  Index first_below(Index front) const { return first_below_[front]; }
  // Whether its subtree has one agent, and is small enough for a subtask on the heap. False for -1.
  bool is_light(Index front) const { return front >= 0 && light_[front]; }
  // Whether it is one of so many children of a shared front that their updates must not pile up. Its subtree
  // is then computed when the parent is ready for it.
  bool is_deferred(Index front) const { return deferred_[front]; }

 private:
  void classify(std::span<const Front> fronts, std::span<const double> work);

  std::pmr::vector<Index> child_starts_;  // the roots count as the children of front -1
  std::pmr::vector<Index> children_;
  std::pmr::vector<Crew> crews_;
  std::pmr::vector<Index> first_below_;
  std::pmr::vector<bool> light_;
  std::pmr::vector<bool> deferred_;
};

}  // namespace tileyard::sparse
