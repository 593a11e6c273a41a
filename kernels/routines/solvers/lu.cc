// The LU factorisation as a record, to keep and to solve with.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/norm.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/determinant.h"
#include "kernels/routines/solvers/getrf.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/rebalance.h"

namespace tileyard {
namespace {

// The rows are not scaled, so that the factors are those of A, but the condition is judged as if they were.
Record lu(Flow& flow, const Array& a, bool overwrite, bool pivot, bool check, bool allow_singular) {
  if (allow_singular && !pivot) throw invalid_input("allow_singular needs pivoting: leave out pivot=false");
  if (check) require_finite(flow, a);
  Factors factors{.matrix = working_copy(flow, a, working_spec(a), overwrite)};
  const Array& matrix = factors.matrix;
  Record record = flow.record("lu");
  const bool estimate = check && a.rows() == a.cols();
  const Scaling scaling = estimate ? general_scaling(flow, matrix, row_sizes(flow, matrix)) : Scaling{};
  const Array sums = estimate ? column_sums(flow, matrix) : Array();

  factors.pivots = pivot ? lu_in_place(flow, matrix, allow_singular ? ZeroPivot::keep : ZeroPivot::fail)
                         : unpivoted_lu_in_place(flow, matrix);
  record.set("LU", matrix).set("pivots", factors.pivots);
  if (estimate) {
    const bool singular = allow_singular && determinant(flow, factors).sign == 0.0;
    factors.condition = singular ? HUGE_VAL : estimate_condition(flow, factors, scaling);
    Warnings warnings(flow);
    if (!singular && may_be_badly_scaled(factors)) {
      reconsider(warnings, factors, estimate_condition(flow, factors, {.cols = sums}));
    }
    if (!singular && may_be_badly_scaled(factors) && !overwrite && suits(a, matrix.spec())) {
      const Scaling better = rebalance(flow, a, factors, scaling.rows);
      reconsider(warnings, factors, estimate_condition(flow, factors, better));
    }
    report_condition(flow, warnings, factors);
    record.set("norm", norm(flow, sums, Norm::max)).set("condition", factors.condition);
  }
  return record;
}

TILEYARD_ROUTINE(lu, .parameters = "A, overwrite=false, pivot=true, check=true, allow_singular=false",
                 .summary = "P A = L U with partial pivoting, as a record of LU and pivots.");

}  // namespace
}  // namespace tileyard
