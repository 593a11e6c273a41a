// When a matrix is too far from Hermitian for rounding to explain it.
#pragma once

#include <algorithm>

#include "kernels/tile/numbers/lanes.h"

namespace tileyard {

// An element may differ from its mirror image by this part of sqrt(|a_ii a_jj|). That is the scale of the
// rounding errors in a Gram matrix, and it follows any scaling of rows and columns.
template <class T>
constexpr double kTolerance = std::is_integral_v<T>  ? 0
                              : sizeof(Real<T>) == 4 ? 0x1p-16
                                                     : 0x1p-42;

template <class T>
bool differs(T x, T mirror, T row_diagonal, T col_diagonal) {
  if constexpr (std::is_integral_v<T>) {
    return x != mirror;
  } else {
    const double scale = std::max(std::sqrt(magnitude(row_diagonal)) * std::sqrt(magnitude(col_diagonal)),
                                  std::min(magnitude(x), magnitude(mirror)));
    return !(magnitude(x - conjugate(mirror)) <= kTolerance<T> * scale);
  }
}

}  // namespace tileyard
