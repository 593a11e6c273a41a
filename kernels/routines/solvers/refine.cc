#include "kernels/routines/solvers/refine.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/cholesky.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/residual.h"
#include "kernels/routines/solvers/factors/getrf.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {
namespace {

constexpr Index kMostCorrections = 30;

// Of A for Cholesky, and of diag(rows)⁻¹ A for LU. A breakdown leaves NaN in them.
Factors factor_in_single(Flow& flow, const Coefficients& a, const Array& rows) {
  ArraySpec spec = square_tiled(a.matrix);
  spec.type = is_complex(spec.type) ? ElementType::complex64 : ElementType::float32;
  if (a.assume == Assume::pos) {
    spec.structure = Structure::lower;
    const Array l = copy_as(flow, a.matrix, spec);
    cholesky_in_place(flow, l, tile::try_potrf);
    return {.method = Method::cholesky, .matrix = l};
  }
  const Array lu = flow.create(spec_for_lu(spec, a.pivoting));
  copy_scaled(flow, rows, a.matrix, lu);
  return {.matrix = lu, .pivots = lu_in_place(flow, lu, a.pivoting, ZeroPivot::poison)};
}

// R = op(A)⁻¹ R, roughly. The rows are scaled in double precision, where there is range for it.
void solve_in_single(Flow& flow, const Factors& factors, const Array& rows, Trans trans, const Array& r) {
  if (trans == Trans::n) scale_rows(flow, rows, Scale::divide, r);
  ArraySpec spec = r.spec();
  spec.type = factors.matrix.type();
  const Array single = copy_as(flow, r, spec);
  solve_in_place(flow, factors, single, trans);
  assign(flow, single, r);
  if (trans != Trans::n) scale_rows(flow, rows, Scale::divide, r);
}

// The largest ‖r̂‖₁ / (‖Â‖₁ ‖x̂‖₁ ε) of the columns, in the equilibrated system.
double backward_error(Flow& flow, const Scaling& scaling, Trans trans, const Array& x, const Array& r) {
  const bool plain = trans == Trans::n;
  const Array residuals = column_sums(flow, r, plain ? scaling.rows : scaling.cols, Scale::divide);
  const Array sizes = column_sums(flow, x, plain ? scaling.cols : scaling.rows, Scale::multiply);
  return largest_ratio(flow, residuals, sizes) / scaling.norm / epsilon(x.type());
}

}  // namespace

// X = Ã⁻¹ B, and then  R = B - A X,  X += Ã⁻¹ R,  with Ã the factors in single precision.
Refinement solve_by_refinement(Flow& flow, const Coefficients& a, const Array& b, Trans trans) {
  const Scaling scaling = scaling_of(flow, a);
  const Array rows = a.assume == Assume::gen ? scaling.rows : Array();
  const Factors factors = factor_in_single(flow, a, scaling.rows);

  // Refinement also converges on a singular system that is consistent, which must not pass in silence.
  const Scaling remaining{rows.empty() ? scaling.rows : Array(), scaling.cols, scaling.norm};
  const double condition = a.judged ? estimate_condition(flow, factors, remaining) : 1;
  const char* const breakdown = "it overflows or breaks down in single precision";
  if (std::isinf(condition)) return {.obstacle = breakdown};
  if (condition > condition_limit(factors.matrix.type(), b.rows())) {
    return {.obstacle = concat("its condition number is at least ", roughly(condition))};
  }

  const Array x = solution_from(flow, a.matrix, b);
  solve_in_single(flow, factors, rows, trans, x);
  mark_counts_as_estimate(flow);
  double previous = HUGE_VAL;
  for (Index iterations = 0;; ++iterations) {
    const Array r = residual_of(flow, a.matrix, trans, x, b);
    const double error = backward_error(flow, scaling, trans, x, r);
    // Rounding in R may stop the descent short of 1. LAPACK accepts √n from the start.
    const bool stalled = !(error < previous / 2) || iterations == kMostCorrections;
    const double enough = stalled ? std::sqrt(static_cast<double>(b.rows())) : 1;
    if (error <= enough && !flow.surveying()) {
      if (a.judged) flow.report("condition", condition);
      return {x, iterations};
    }
    if (stalled) {
      return {.iterations = iterations,
              .obstacle = std::isfinite(error) ? "refinement did not converge" : breakdown};
    }
    previous = error;
    solve_in_single(flow, factors, rows, trans, r);
    flow.call_each(stored_tiles(x), tile::axpy, r(kI, kJ), x(kI, kJ));
  }
}

}  // namespace tileyard
