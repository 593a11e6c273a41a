// One call for each turn of a loop, on tiles that move with its indices.
#pragma once

#include <boost/container/small_vector.hpp>

#include "core/plan/call.h"
#include "core/plan/index_space.h"

namespace tileyard {

struct RangeOperand {
  Index row_at(Turn t) const { return origin.row + steps.row_by_i * t.i + steps.row_by_j * t.j; }
  Index col_at(Turn t) const { return origin.col + steps.col_by_i * t.i + steps.col_by_j * t.j; }
  Operand at(Turn t) const {
    Operand moved = origin;
    moved.row = row_at(t);
    moved.col = col_at(t);
    return moved;
  }
  AgentId owner_at(Turn t) const { return origin.array->owner(row_at(t), col_at(t)); }
  bool follows_i() const { return (steps.row_by_i | steps.col_by_i) != 0; }
  bool follows_j() const { return (steps.row_by_j | steps.col_by_j) != 0; }

  // The rest are for single tiles.

  // The smallest rectangle that holds them all.
  Span rows_in(const IndexSpace& space) const;
  Span cols_in(const IndexSpace& space) const;
  // Whether some turn names this tile.
  bool names(const IndexSpace& space, Index row, Index col) const;
  // After this many turns in a row, along each index, the owners repeat.
  Turn period() const;

  Operand origin;  // at i = j = 0, which may lie outside the array
  ty_steps steps;  // the row follows at most one index, and so does the column
};

// Every call of it must have a place (see place_of).
struct RangeCall {
  // The operand whose owner runs each task, if the range is regular: its operands are single tiles, none that
  // is written is replicated, and those that are written lie apart from all others. Its tasks then read the
  // versions that were there before it, so each agent can tell its own part without following the rest.
  const RangeOperand* regular_place() const;
  // Calls visit(turn) for enough turns to pair each tile of `operand` with every agent that runs a task on
  // it. Only an i or a j that passes its test counts, where the operand follows that index.
  template <class TestI, class TestJ, class Visit>
  void for_each_pairing(const RangeOperand& operand, const RangeOperand& runner, const TestI& test_i,
                        const TestJ& test_j, const Visit& visit) const;

  std::uint64_t kernel = 0;  // as in Call
  IndexSpace space;
  boost::container::small_vector<RangeOperand, 4> operands;
  Index priority = 0;
  std::optional<RangeOperand> place;  // not replicated
};

// The calls of a range, one at a time. It borrows the range.
class RangeCalls {
 public:
  explicit RangeCalls(const RangeCall& range);
  RangeCalls(const RangeCalls&) = delete;
  RangeCalls& operator=(const RangeCalls&) = delete;

  // It lasts until the next.
  const Call& at(Turn turn) {
    Operand* next = operands_.data();
    for (const RangeOperand& operand : range_.operands) {
      next->row = operand.row_at(turn);
      next++->col = operand.col_at(turn);
    }
    if (range_.place) call_.place = range_.place->owner_at(turn);
    return call_;
  }

 private:
  const RangeCall& range_;
  boost::container::small_vector<Operand, 4> operands_;
  Call call_;
};

template <class TestI, class TestJ, class Visit>
void RangeCall::for_each_pairing(const RangeOperand& operand, const RangeOperand& runner, const TestI& test_i,
                                 const TestJ& test_j, const Visit& visit) const {
  const Turn period = runner.period();
  const auto start_of = [](Span all, Index count) {
    return Span{all.begin, std::min(all.end, all.begin + count)};
  };
  if (!operand.follows_i()) {
    for (auto [j, last] = space.j(); j < last; ++j) {
      if (operand.follows_j() && !test_j(j)) continue;
      for (auto [i, end] = start_of(space.i_at(j), period.i); i < end; ++i) visit(Turn{i, j});
    }
    return;
  }
  for (auto [i, last] = space.i(); i < last; ++i) {
    if (!test_i(i)) continue;
    for (auto [j, end] = operand.follows_j() ? space.j_at(i) : start_of(space.j_at(i), period.j); j < end;
         ++j) {
      if (!operand.follows_j() || test_j(j)) visit(Turn{i, j});
    }
  }
}

}  // namespace tileyard
