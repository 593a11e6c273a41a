#include "core/plan/index_space.h"

namespace tileyard {
namespace {

Span overlap(Span a, Span b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

Span third(Span all, int which) {
  if (which == 0) return {all.begin, all.begin + 1};
  return which == 1 ? Span{all.begin + 1, all.end - 1} : Span{std::max(all.begin + 1, all.end - 1), all.end};
}

// The pairs of natural numbers whose sum is below `bound`.
Index pairs_below(Index bound) { return bound > 0 ? bound * (bound + 1) / 2 : 0; }

}  // namespace

IndexSpace::IndexSpace(Span i, Span j, Index least_gap, Index most_gap) {
  if (i.begin >= i.end || j.begin >= j.end) return;
  least_gap = std::max(least_gap, i.begin - (j.end - 1));
  most_gap = std::min(most_gap, i.end - 1 - j.begin);
  if (least_gap > most_gap) return;
  least_gap_ = least_gap;
  most_gap_ = most_gap;
  i_ = overlap(i, {j.begin + least_gap, j.end + most_gap});
  j_ = overlap(j, {i.begin - most_gap, i.end - least_gap});
}

IndexSpace IndexSpace::within(Span i, Span j) const {
  return {overlap(i, i_), overlap(j, j_), least_gap_, most_gap_};
}

IndexSpace IndexSpace::zone(int number) const { return within(third(i_, number % 3), third(j_, number / 3)); }

// Each diagonal cuts a triangle off one corner.
Index IndexSpace::count() const {
  if (empty()) return 0;
  return static_cast<Index>(numbers()) - pairs_below(least_gap_ - (i_.begin - (j_.end - 1))) -
         pairs_below(i_.end - 1 - j_.begin - most_gap_);
}

boost::container::static_vector<Turn, 8> IndexSpace::corners() const {
  boost::container::static_vector<Turn, 8> found;
  const auto add = [&](Turn turn) {
    if (std::ranges::find(found, turn) == found.end()) found.push_back(turn);
  };
  for (const Index j : {j_.begin, j_.end - 1}) {
    add({i_at(j).begin, j});
    add({i_at(j).end - 1, j});
  }
  for (const Index i : {i_.begin, i_.end - 1}) {
    add({i, j_at(i).begin});
    add({i, j_at(i).end - 1});
  }
  return found;
}

}  // namespace tileyard
