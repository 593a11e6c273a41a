// Feeds one planner the tasks of a range call that it has a part in.
#pragma once

#include "core/plan/planner.h"
#include "core/plan/range_call.h"

namespace tileyard {

// The planner must be given nothing else from the flow while this lasts, but fences. The range outlives it.
class RangeExpansion {
 public:
  // Adds the range to the planner's digest. Only `skip` may come before `start`.
  RangeExpansion(Planner& planner, const RangeCall& range);

  // From the turn with this number, which is above 0 only for a job that resumes there.
  void start(std::uint64_t number = 0);

  bool done() const { return turn_.j == range_.space.j().end; }
  // Of the next task that this agent must look at. At the end, the number is IndexSpace::numbers.
  Turn turn() const { return turn_; }
  std::uint64_t number() const { return done() ? range_.space.numbers() : range_.space.number_of(turn_); }
  // As in Planner, for that task. They move on to the next, unless `submit` returns false.
  bool submit();
  void skip();

  // What it has cost so far, apart from the tasks, in looks at a call.
  Index effort() const { return effort_; }
  // The same for an agent that supplies nothing.
  static Index usual_effort(const RangeCall& range);

 private:
  // The turns at which an operand's tile is this agent's: each of those i with each of those j.
  struct Share {
    boost::container::small_vector<Index, 8> i, j;  // ascending
    std::size_t next_i = 0, next_j = 0;
  };

  void add_share(const RangeOperand& operand);
  void supply(const RangeOperand& operand);
  void close_copies(const RangeOperand& operand);
  // Goes to the first such task from here on.
  void seek(Turn from);
  Turn seek(Share& share, Turn from) const;

  Planner& planner_;
  const RangeCall& range_;
  const RangeOperand* runner_;  // null if every turn is looked at
  RangeCalls calls_;
  boost::container::small_vector<Share, 2> shares_;
  Turn turn_;
  Index effort_;
};

}  // namespace tileyard
