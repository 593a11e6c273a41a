#pragma once

#include "kernels/routines/solvers/factors/factors.h"

namespace tileyard {

// sign exp(logarithm). A singular matrix has 0 and minus infinity.
struct Determinant {
  Complex sign;
  double logarithm;
  Complex value;  // the product itself, which may have overflowed or underflowed
};

// Waits for the determinant. A survey gives 1.
Determinant determinant(Flow& flow, const Factors& factors);

}  // namespace tileyard
