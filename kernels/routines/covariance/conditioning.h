// What a compressed factor's error means for a solution.
#pragma once

#include "kernels/routines/covariance/matrix.h"
#include "kernels/routines/warnings.h"

namespace tileyard::compressed {

// Each of the two ends of a spectrum.
struct Eigenvalues {
  double least, largest;
};

// Waits, and adds `condition` and `solve_error` to the findings. The spectrum reaches at least as far as
// `known`, and `error` is ‖K - L Lᵀ‖ in the Frobenius norm.
void judge(Flow& flow, Matrix& l, Eigenvalues known, double error);

// Both report those two, with a warning if a solution has few correct digits. The second fails if it may have
// none.
void report_solve_error(Flow& flow, Warnings& warnings, const Matrix& l);
void require_solvable(Flow& flow, Warnings& warnings, const Matrix& l);

}  // namespace tileyard::compressed
