#include "kernels/routines/solvers/factors/solution.h"

#include <cmath>

#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/inputs/operands.h"

namespace tileyard {

Array solution_of(Flow& flow, Warnings& warnings, std::string_view name, const Array& b, bool check,
                  const LinearMap& solve) {
  if (!check) return solve(b);
  const auto [x, finite] = map_within_range(flow, b, solve);
  if (!finite && std::isfinite(norm(flow, b, Norm::max))) warn_of_overflow(warnings, name, x);
  return x;
}

Array solve_with(Flow& flow, Warnings& warnings, const Factors& factors, const Array& b, Trans trans,
                 bool check) {
  return solution_of(flow, warnings, factors.matrix.name(), b, check, [&](const Array& given) {
    Array x = solution_from(flow, factors.matrix, given);
    solve_in_place(flow, factors, x, trans);
    return x;
  });
}

}  // namespace tileyard
