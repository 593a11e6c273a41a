#include "kernels/routines/solvers/factor.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/cholesky.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/growth.h"
#include "kernels/routines/solvers/checks/rebalance.h"
#include "kernels/routines/solvers/factors/getrf.h"
#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {
namespace {

Factors factor_hermitian(Flow& flow, const Coefficients& a) {
  ArraySpec spec = square_tiled(a.matrix);  // a matrix that fits in one tile may have kept an oblong size
  spec.structure = Structure::lower;
  const Array l = a.writable ? a.matrix : copy_as(flow, a.matrix, spec);
  cholesky_in_place(flow, l);
  if (l.structure() == Structure::symmetric) flow.relabel(l, Structure::lower, 2);
  return {.method = Method::cholesky, .matrix = l};
}

// `work` is the matrix itself if that is writable. QR reuses it, and a survey does not count its block
// factors.
Factors factor_general(Flow& flow, const Coefficients& a, const Scaling& scaling, const Array& work) {
  const Array& rows = scaling.rows;
  if (a.writable) {
    scale_rows(flow, rows, Scale::divide, work);
  } else {
    copy_scaled(flow, rows, a.matrix, work);
  }
  Factors factors{
      .matrix = work, .pivots = lu_in_place(flow, work, a.pivoting, ZeroPivot::keep), .row_sizes = rows};
  if (!a.judged) return factors;
  const double growth = growth_of(flow, work, scaling.cols);
  if (is_stable(work, growth)) return factors;
  if (a.writable) {
    throw Error(
        Reason::not_converged,
        concat("the ", describe_growth(work, growth), ", and they have overwritten it. Keep the matrix ",
               "in the cluster and do not let it be overwritten, so that QR can take their place."));
  }
  copy_scaled(flow, rows, a.matrix, work);
  return {.method = Method::qr, .matrix = work, .q = qr_in_place(flow, work), .row_sizes = rows};
}

}  // namespace

Factors factor_stably(Flow& flow, const Coefficients& a) {
  if (a.assume == Assume::pos) return factor_hermitian(flow, a);
  const Scaling scaling = a.judged ? a.scaling : Scaling{.rows = row_sizes(flow, a.matrix)};
  const Array work = a.writable ? a.matrix : flow.create(spec_for_lu(a.matrix.spec(), a.pivoting));
  return factor_general(flow, a, scaling, work);
}

Factors factor_regular(Flow& flow, Warnings& warnings, const Coefficients& a) {
  Factors factors = factor_stably(flow, a);
  if (!factors.is_cholesky()) require_nonzero_pivots(flow, factors.matrix);
  if (!a.judged) return factors;
  factors.condition = estimate_condition(flow, factors, a.scaling);
  if (!a.writable && !factors.is_cholesky() && (flow.surveying() || may_be_badly_scaled(factors))) {
    // Factoring again takes no more memory, so a survey need not count its tasks.
    const Scaling better = rebalance(flow, a.matrix, factors, a.scaling.rows);
    if (!flow.surveying()) {
      const Value plain = factors.condition;
      factors = factor_general(flow, a, better, factors.matrix);
      require_nonzero_pivots(flow, factors.matrix);
      factors.condition = plain;
      reconsider(warnings, factors, estimate_condition(flow, factors, better));
    }
  }
  require_regular(flow, warnings, factors);
  return factors;
}

}  // namespace tileyard
