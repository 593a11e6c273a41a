#include "core/plan/range_expansion.h"

namespace tileyard {
namespace {

// Of rows or columns, whose owners are tested in the time of one look at a call.
constexpr Index kLinesOfALook = 16;
constexpr Index kEffortOfARange = 16;

PlannedArray& planned(const RangeOperand& operand) {
  return static_cast<PlannedArray&>(*operand.origin.array);
}

// An operand's tile is this agent's if all three hold.
struct Ownership {
  bool fixed() const {
    const ty_steps& by = operand.steps;
    return ((by.row_by_i | by.row_by_j) != 0 || array.holds_row(operand.origin.row)) &&
           ((by.col_by_i | by.col_by_j) != 0 || array.holds_col(operand.origin.col));
  }
  bool at_i(Index i) const { return along(i, operand.steps.row_by_i, operand.steps.col_by_i); }
  bool at_j(Index j) const { return along(j, operand.steps.row_by_j, operand.steps.col_by_j); }

  bool along(Index x, Index rows, Index cols) const {
    return (rows == 0 || array.holds_row(operand.origin.row + rows * x)) &&
           (cols == 0 || array.holds_col(operand.origin.col + cols * x));
  }

  const RangeOperand& operand;
  const PlannedArray& array = planned(operand);
};

Index length(Span span) { return span.end - span.begin; }

}  // namespace

RangeExpansion::RangeExpansion(Planner& planner, const RangeCall& range)
    : planner_(planner),
      range_(range),
      runner_(range.regular_place()),
      calls_(range),
      effort_(usual_effort(range)) {
  planner.record_range(range);
  if (runner_ != nullptr) {
    add_share(*runner_);
    for (const RangeOperand& operand : range.operands) {
      if (operand.origin.written && !operand.origin.empty() && &operand != runner_) add_share(operand);
    }
  }
  seek(range.space.first());
}

Index RangeExpansion::usual_effort(const RangeCall& range) {
  return kEffortOfARange + (length(range.space.i()) + length(range.space.j())) / kLinesOfALook;
}

void RangeExpansion::add_share(const RangeOperand& operand) {
  const Ownership owned{operand};
  if (!owned.fixed()) return;
  Share& share = shares_.emplace_back();
  for (auto [j, end] = range_.space.j(); j < end; ++j) {
    if (owned.at_j(j)) share.j.push_back(j);
  }
  for (auto [i, end] = range_.space.i(); i < end && !share.j.empty(); ++i) {
    if (owned.at_i(i)) share.i.push_back(i);
  }
  if (share.i.empty()) shares_.pop_back();
}

// What the range reads is offered at once, and what it overwrites is released at once.
void RangeExpansion::start(std::uint64_t number) {
  if (number > 0) {
    const Span i = range_.space.i();
    runner_ = nullptr;
    return seek({i.begin + static_cast<Index>(number) % length(i),
                 range_.space.j().begin + static_cast<Index>(number) / length(i)});
  }
  if (runner_ == nullptr || planner_.stopped() || planner_.agents_ == 1) return;
  for (const RangeOperand& operand : range_.operands) {
    if (operand.origin.empty() || operand.origin.array->layout().replicated()) continue;
    if (operand.origin.written)
      close_copies(operand);
    else
      supply(operand);
  }
  planner_.settle();
}

void RangeExpansion::supply(const RangeOperand& operand) {
  const Ownership owned{operand};
  if (!owned.fixed()) return;
  range_.for_each_pairing(
      operand, *runner_, [&](Index i) { return owned.at_i(i); }, [&](Index j) { return owned.at_j(j); },
      [&](Turn turn) {
        ++effort_;
        if (const AgentId reader = runner_->owner_at(turn); reader != planner_.self_)
          planner_.supply(planned(operand), operand.row_at(turn), operand.col_at(turn), reader);
      });
}

void RangeExpansion::close_copies(const RangeOperand& operand) {
  if (!planned(operand).has_copies()) return;
  planner_.close_copies(planned(operand), operand.rows_in(range_.space), operand.cols_in(range_.space),
                        [&](Index row, Index col) { return operand.names(range_.space, row, col); });
}

bool RangeExpansion::submit() {
  if (!planner_.enter(calls_.at(turn_), range_.space.number_of(turn_))) return false;
  seek({turn_.i + 1, turn_.j});
  return true;
}

void RangeExpansion::skip() {
  planner_.count_writes(calls_.at(turn_));
  seek({turn_.i + 1, turn_.j});
}

void RangeExpansion::seek(Turn from) {
  const IndexSpace& space = range_.space;
  if (runner_ == nullptr) {
    const Span i = space.i_at(from.j);
    turn_ = from.i < i.end ? Turn{std::max(from.i, i.begin), from.j}
                           : Turn{space.i_at(from.j + 1).begin, from.j + 1};
    return;
  }
  turn_ = {0, space.j().end};
  for (Share& share : shares_) {
    const Turn next = seek(share, from);
    if (next.j < turn_.j || (next.j == turn_.j && next.i < turn_.i)) turn_ = next;
  }
}

Turn RangeExpansion::seek(Share& share, Turn from) const {
  for (; share.next_j < share.j.size(); ++share.next_j, share.next_i = 0) {
    const Index j = share.j[share.next_j];
    if (j < from.j) continue;
    const Span wanted = range_.space.i_at(j);
    const Index least = j == from.j ? std::max(wanted.begin, from.i) : wanted.begin;
    if (share.next_i == 0) share.next_i = std::ranges::lower_bound(share.i, least) - share.i.begin();
    while (share.next_i < share.i.size() && share.i[share.next_i] < least) ++share.next_i;
    if (share.next_i < share.i.size() && share.i[share.next_i] < wanted.end)
      return {share.i[share.next_i], j};
  }
  return {0, range_.space.j().end};
}

}  // namespace tileyard
