// Factors a matrix for the routine's own use.
#pragma once

#include "kernels/routines/solvers/factors/factors.h"
#include "kernels/routines/solvers/inputs/coefficients.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

// By Cholesky, or by LU with equilibrated rows, without which partial pivoting picks a row for its units. A
// zero pivot stays on the diagonal. If a judged LU is not stable, QR takes its place; if the matrix was
// overwritten by then, that fails with Reason::not_converged.
Factors factor_stably(Flow& flow, const Coefficients& a);

// The same, ready to solve with. It fails if the matrix is singular, or is judged and is so to working
// precision. Before that, it factors an intact matrix again if a better scaling may save it.
Factors factor_regular(Flow& flow, Warnings& warnings, const Coefficients& a);

}  // namespace tileyard
