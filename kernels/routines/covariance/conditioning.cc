#include "kernels/routines/covariance/conditioning.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/covariance/sweeps.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/tile/low_rank/handles.h"
#include "kernels/tile/low_rank/tally.h"

namespace tileyard::compressed {
namespace {

constexpr double kFewDigits = 0.05;
constexpr int kPowerSteps = 2;
// A few random vectors may show less than there is.
constexpr double kChance = 2;

Array random_side(Flow& flow, const Matrix& l, Index cols) {
  Array x = new_side(flow, l.rows, cols, ElementType::float64);
  fill(flow, InPlace(x), Pattern::normal, 3);
  return x;
}

// By how much `apply` stretches the vector that it stretches most, or somewhat less.
template <class Apply>
double stretch_of(Flow& flow, const Matrix& l, const Apply& apply) {
  Array x = random_side(flow, l, 1);
  double size = norm(flow, x, Norm::fro);
  for (int step = 0; step < kPowerSteps && std::isnormal(size); ++step) {
    x = apply(flow.invoke("divide", {x, size}).array());
    size = norm(flow, x, Norm::fro);
  }
  return std::isnan(size) ? HUGE_VAL : size;
}

// ‖I - (L Lᵀ)⁻¹ K‖ in the Frobenius norm. It evaluates all of K again.
double measured_solve_error(Flow& flow, const Matrix& l) {
  const Array x = random_side(flow, l, low_rank::kProbes), y = flow.create(x.spec());
  set_all(flow, y);
  for (Index j = 0; j < x.tile_rows(); ++j) {
    for (Index i = 0; i < x.tile_rows(); ++i)
      l.model.call(flow, {}, tile::covariance_gemm, l.rows.sorted(i, 0), l.rows.sorted(j, 0), x(j, 0),
                   y(i, 0));
  }
  solve_in_place(flow, l, y);
  return kChance * norm(flow, flow.invoke("subtract", {y, x}).array(), Norm::fro) /
         std::sqrt(low_rank::kProbes);
}

}  // namespace

// The error over the least eigenvalue is a bound, which is far too high if the two lie in different places.
void judge(Flow& flow, Matrix& l, Eigenvalues known, double error) {
  const auto times = [&](const Array& x) {
    return multiply(flow, l, Trans::n, multiply(flow, l, Trans::t, x));
  };
  const auto solved = [&](const Array& x) {
    solve_in_place(flow, l, x);
    return x;
  };
  const double largest = std::max(known.largest, stretch_of(flow, l, times));
  const double least = std::min(known.least, 1 / stretch_of(flow, l, solved));
  const double bound = least > 0 ? error / least : HUGE_VAL;
  l.findings.emplace_back("condition", std::max(largest / least, 1.0));
  l.findings.emplace_back("solve_error",
                          bound < kFewDigits ? bound : std::fmin(bound, measured_solve_error(flow, l)));
}

void report_solve_error(Flow& flow, Warnings& warnings, const Matrix& l) {
  const double error = l.finding("solve_error");
  flow.report("condition", l.finding("condition"));
  flow.report("solve_error", error);
  if (error < kFewDigits || flow.surveying()) return;
  warnings.add("The condition of ", l.name, " is about ", roughly(l.finding("condition")),
               ", so with tol = ", l.tol,
               error < 1 ? concat(" a solution may be wrong by ", roughly(error), " of its size.")
                         : " its factor is good for samples, but not for solves or the determinant.");
}

void require_solvable(Flow& flow, Warnings& warnings, const Matrix& l) {
  if (l.finding("solve_error") < 1) return report_solve_error(flow, warnings, l);
  throw Error(
      Reason::singular,
      concat("the condition of ", l.name, " is about ", roughly(l.finding("condition")),
             ", so with tol = ", l.tol, " a solution may be wrong by ", roughly(l.finding("solve_error")),
             " times its size, and have no correct digit: use a smaller tol, or a larger nugget"));
}

}  // namespace tileyard::compressed
