// The numeric step of a sparse Cholesky factorisation, as one team step.
#pragma once

#include "kernels/routines/sparse/factor.h"

namespace tileyard::sparse {

// The lower triangle of P A Pᵀ by columns. Each array is one replicated tile.
struct Reordered {
  Array starts;
  Array rows;
  Array values;
};

// Fills the panels of a factor that has all else.
void compute_panels(Flow& flow, const Reordered& a, const Factor& factor);

}  // namespace tileyard::sparse
