// What the inspectors of the solvers' kernels share. Workflows may call any kernel, so each checks its tiles.
#pragma once

#include "kernels/tile/inspection.h"

namespace tileyard {

inline void require_fit(bool fits, const char* kernel, const char* needs) {
  if (!fits) throw invalid_input(kernel, " needs ", needs);
}

// The elements down a range's first tile column.
template <class View>
Index total_rows(const RangeOf<View>& range) {
  if (range.size() == 0) return 0;
  const View last = range(range.tile_rows() - 1, 0);
  return last.first_row() + last.rows() - range[0].first_row();
}

}  // namespace tileyard
