// Chooses a panel's pivots without gathering it (Grigori, Demmel and Xiang, 2011).
#pragma once

#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {

// Each contest takes a few tiles, and all agents take turns at them. The routine's flow owns it.
class Tournament {
 public:
  // A panel of no more tiles than this is one contest, and so is better factored in place.
  static constexpr Index kEntrants = 4;

  Tournament(Flow& flow, Array a);

  // For panel k, which has more tiles than that. Gives the tile in which the pivots' rows stand factored,
  // until the next panel.
  ty_tile_range play(Index k, ty_tile_range pivots, ZeroPivot zero, Index priority);

 private:
  Flow& flow_;
  Array a_;
  Array winners_, origins_;  // a tile for each contest, round by round
};

}  // namespace tileyard
