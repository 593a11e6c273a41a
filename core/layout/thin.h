#pragma once

#include <tileyard/types.h>

#include <algorithm>

namespace tileyard {

// Whether a dry run that samples a compressed matrix is given an array's elements, and computes with them.
constexpr bool is_thin(Index rows, Index cols) {
  return cols <= 64 && rows <= (Index{1} << 24) / std::max<Index>(cols, 1);
}

}  // namespace tileyard
