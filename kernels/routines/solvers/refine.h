// Mixed precision: a factorisation in single precision, refined to the accuracy of double.
#pragma once

#include "kernels/routines/solvers/inputs/coefficients.h"

namespace tileyard {

struct Refinement {
  Array x;  // empty if it failed
  Index iterations = 0;
  std::string obstacle;  // why it failed, to follow "because"
};

// Solves op(A) X = B for a double-precision A, which it leaves intact. No matrix makes it fail the job. If
// the matrix is judged, it reports `condition`. A survey tries one correction and gives up.
Refinement solve_by_refinement(Flow& flow, const Coefficients& a, const Array& b, Trans trans);

}  // namespace tileyard
