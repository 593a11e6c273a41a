// What a tile holds of a region of its array.
#pragma once

#include <tileyard/tile.h>

#include <algorithm>
#include <optional>

#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {

struct RegionColumn {
  Index begin, end;          // the rows to read
  std::optional<Index> one;  // the row of a unit diagonal, which is not among them
};

inline RegionColumn column_of(const TileShape& a, Region region, Index j) {
  if (region == Region::whole) return {0, a.rows(), {}};
  const Index diagonal = a.first_col() + j - a.first_row();
  const bool unit = region == Region::unit_lower || region == Region::unit_upper;
  const auto within = [&](Index row) { return std::clamp<Index>(row, 0, a.rows()); };
  const auto one = unit && diagonal >= 0 && diagonal < a.rows() ? std::optional(diagonal) : std::nullopt;
  if (region == Region::upper || region == Region::unit_upper)
    return {0, within(diagonal + Index{!unit}), one};
  return {within(diagonal + Index{unit}), a.rows(), one};
}

}  // namespace tileyard
