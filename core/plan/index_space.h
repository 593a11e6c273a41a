// The turns of a loop nest: for each j, each i, in a rectangle that two diagonals may cut.
#pragma once

#include <tileyard/loop.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>

namespace tileyard {

struct Turn {
  Index i = 0, j = 0;

  bool operator==(const Turn&) const = default;
};

// An immutable value. Every i and every j of its bounds has a turn.
class IndexSpace {
 public:
  // No index may be larger than this, either way.
  static constexpr Index kLargest = Index{1} << 30;

  IndexSpace() = default;
  IndexSpace(Span i, Span j, Index least_gap, Index most_gap);

  bool empty() const { return i_.begin == i_.end; }
  Span i() const { return i_; }
  Span j() const { return j_; }
  Index least_gap() const { return least_gap_; }
  Index most_gap() const { return most_gap_; }
  Span i_at(Index j) const {
    return {std::max(i_.begin, j + least_gap_), std::min(i_.end, j + most_gap_ + 1)};
  }
  Span j_at(Index i) const {
    return {std::max(j_.begin, i - most_gap_), std::min(j_.end, i - least_gap_ + 1)};
  }
  IndexSpace within(Span i, Span j) const;
  Turn first() const { return {i_at(j_.begin).begin, j_.begin}; }
  Index count() const;

  // Turns are numbered in their order, with gaps where the diagonals cut the rectangle.
  std::uint64_t number_of(Turn turn) const { return (turn.j - j_.begin) * height() + turn.i - i_.begin; }
  std::uint64_t numbers() const { return (j_.end - j_.begin) * height(); }

  // What is linear in the indices has its extremes at these.
  boost::container::static_vector<Turn, 8> corners() const;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index j = j_.begin; j < j_.end; ++j) {
      for (auto [i, end] = i_at(j); i < end; ++i) visit(Turn{i, j});
    }
  }

  // Only an array's last tiles can be short, so the shapes of a loop's tiles depend on whether each index is
  // at its start, in its middle or at its end. That makes nine zones.
  static constexpr int kZones = 9;
  int zone_of(Turn turn) const { return third_of(turn.i, i_) + 3 * third_of(turn.j, j_); }
  IndexSpace zone(int number) const;

 private:
  static int third_of(Index x, Span all) { return x == all.begin ? 0 : 1 + int{x + 1 == all.end}; }
  Index height() const { return i_.end - i_.begin; }

  Span i_{0, 0}, j_{0, 0};
  Index least_gap_ = 0, most_gap_ = 0;
};

}  // namespace tileyard
