// Applies one panel's row interchanges at a time to some tile columns.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Where a tile column has one owner, that is one task. On a grid, the tiles stay where they are, and the rows
// that move travel in scratch: two tiles for each tile column and row of agents. The routine's flow owns it.
class RowExchange {
 public:
  // The scratch is that of the grid when the plan was made, which a job that resumes may no longer have.
  struct Plan {
    Index k = 0;
    Array moves, leaving, arriving;  // empty where swaps are local
  };

  // The pivots have the tile height of `a`.
  RowExchange(Flow& flow, Array a, Array pivots)
      : flow_(flow), a_(std::move(a)), pivots_(std::move(pivots)) {}

  // Once the pivots of panel k are in the flow.
  Plan plan(Index k, Index priority);
  // Without `upwards`, the caller has no use for what tile row k then holds.
  void apply(const Plan& plan, Span columns, Index priority, bool upwards = true);

 private:
  Flow& flow_;
  Array a_, pivots_;
  Plan latest_;
};

}  // namespace tileyard
