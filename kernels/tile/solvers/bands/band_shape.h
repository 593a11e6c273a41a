// How a band is stored and cut into tasks while its bulges are chased.
#pragma once

#include <tileyard/types.h>

#include <algorithm>

namespace tileyard {

// The matrix is the lower triangle of a Hermitian band, or with `general` a lower band. Sweep s empties
// column s below the first subdiagonal. Its step t applies a reflector to the `width` rows and columns from
// s + 1 + t width on, and must follow step t + 1 of the sweep before.
//
// The band is a column of tiles. Tile c + 1 has the matrix's columns from c chunk() on, each from `above`
// rows over its diagonal, and then a column for each reflector that one task hands to the next. Task c takes
// a group of sweeps as far as tiles c and c + 1 allow, which is `group` steps each.
struct BandShape {
  Index chunk() const { return group * width; }
  Index above() const { return general ? width : 0; }
  Index depth() const { return above() + 2 * width; }
  Index tile_cols() const { return chunk() + group; }
  Index sweeps() const { return std::max<Index>(order - 1, 0); }
  Index tasks() const { return (order - 2 + chunk()) / chunk() + 1; }
  Index first_row(Index sweep, Index step) const { return sweep + 1 + step * width; }
  // Counts steps along the band. Divided by `group`, it is the task; the rest is the place in that.
  Index slot(Index sweep, Index step) const { return sweep / width + 1 + step + sweep % group; }

  Index order, width, group;  // `group` divides `width`
  bool general = false;
};

}  // namespace tileyard
