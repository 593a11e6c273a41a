// Applies many row interchanges at once, in one pass over each column.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// X = P X, or with `reverse` Pᵀ X. X has the tile height of the pivots.
void permute(Flow& flow, const Array& pivots, const Array& x, bool reverse);

// Gives each tile column of L the interchanges of all later panels.
void permute_multipliers(Flow& flow, const Array& pivots, const Array& lu);

}  // namespace tileyard
