// Applies a panel's row interchanges to the tile columns on its right.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Where a tile column has one owner, that is one task. On a grid, the tiles stay where they are and the pivot
// rows travel in scratch: two tiles for each tile column and row of agents. The routine's flow owns it.
class RowExchange {
 public:
  RowExchange(Flow& flow, Array a, Array pivots);

  // Once the pivots of panel k are in the flow, and before they are applied.
  void plan(const CallOptions& options, Index k);
  void apply(const CallOptions& options, Index k, Index j);

 private:
  Flow& flow_;
  Array a_, pivots_;
  Array moves_, leaving_, arriving_;  // empty where swaps are local
};

}  // namespace tileyard
