// The last step of a solve.
#pragma once

#include "kernels/routines/solvers/factors/factors.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

// solve(b), for the matrix called `name`. With `check` it waits, lets nothing overflow on the way, and warns
// if the solution for a finite B does not fit its type.
Array solution_of(Flow& flow, Warnings& warnings, std::string_view name, const Array& b, bool check,
                  const LinearMap& solve);

// A new op(A)⁻¹ B, likewise.
Array solve_with(Flow& flow, Warnings& warnings, const Factors& factors, const Array& b, Trans trans,
                 bool check);

}  // namespace tileyard
