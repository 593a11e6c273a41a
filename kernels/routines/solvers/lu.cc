// The LU factorisation as a record, to keep and to solve with.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/growth.h"
#include "kernels/routines/solvers/checks/rebalance.h"
#include "kernels/routines/solvers/factors/getrf.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/solvers/conditioning/handles.h"
#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {
namespace {

// Returns the growth. Columns near the ends of the range are scaled meanwhile, which changes no pivot.
double factor_watching_growth(Flow& flow, Factors& factors, const Array& sums, bool pivot,
                              Pivoting pivoting) {
  const Array& lu = factors.matrix;
  const Array sizes = range_sizes(flow, sums, lu.type());
  scale_columns(flow, sizes, Scale::divide, lu);
  const Array scaled_sums = sizes.empty() ? sums : column_sums(flow, lu);
  factors.pivots = pivot ? lu_in_place(flow, lu, pivoting, ZeroPivot::keep) : unpivoted_lu_in_place(flow, lu);
  const double growth = growth_of(flow, lu, scaled_sums);
  scale_columns(flow, sizes, Scale::multiply, {lu, Region::upper});
  return sizes.empty() || is_finite(flow, lu) ? growth : HUGE_VAL;
}

// The rows are not scaled, so that the factors are those of A, but the condition is judged as if they were.
// `a` is empty if it is gone.
void judge_condition(Flow& flow, Warnings& warnings, Factors& factors, const Array& a, const Scaling& scaling,
                     const Array& sums) {
  factors.condition = estimate_condition(flow, factors, scaling);
  if (may_be_badly_scaled(factors))
    reconsider(warnings, factors, estimate_condition(flow, factors, {.cols = sums}));
  if (may_be_badly_scaled(factors) && !a.empty()) {
    const Scaling better = rebalance(flow, a, factors, scaling.rows);
    reconsider(warnings, factors, estimate_condition(flow, factors, better));
  }
}

Record lu(Flow& flow, const Array& a, bool overwrite, bool pivot, bool check, bool allow_singular,
          bool check_finite, Pivoting pivoting) {
  if (allow_singular && !pivot) throw invalid_input("lu can go past a zero pivot only with pivoting");
  if (pivoting != Pivoting::automatic && !pivot)
    throw invalid_input("lu takes a kind of pivoting only if it pivots");
  const ArraySpec spec = working_spec(a);
  const bool suitable = suits(a, spec);
  Factors factors{
      .matrix = overwrite && suitable ? a : copy_as(flow, a, pivot ? spec_for_lu(spec, pivoting) : spec)};
  const Array& matrix = factors.matrix;
  const Scaling scaling = check ? general_scaling(flow, matrix) : Scaling{};
  if (check_finite && std::isinf(scaling.norm)) require_finite(flow, a);
  Record record = flow.record("lu");
  record.set("LU", matrix);
  if (!check || std::isinf(scaling.norm)) {
    record.set("pivots",
               pivot ? lu_in_place(flow, matrix, pivoting, allow_singular ? ZeroPivot::keep : ZeroPivot::fail)
                     : unpivoted_lu_in_place(flow, matrix));
    return record;
  }

  const Array sums = column_sums(flow, matrix);
  const UnderflowProbe probe(flow, matrix, scaling);
  double growth = factor_watching_growth(flow, factors, sums, pivot, pivoting);
  if (probe.finds_a_loss_in(factors)) growth = HUGE_VAL;
  record.set("pivots", factors.pivots).set("growth", growth);
  Warnings warnings(flow);
  if (!is_stable(matrix, growth)) {
    if (!pivot) {
      throw Error(Reason::not_converged, concat("without pivoting, the ", describe_growth(matrix, growth),
                                                ". Factor it with pivoting."));
    }
    warnings.add("The ", describe_growth(matrix, growth), ", so they cannot be solved with.");
    return record;
  }
  if (!allow_singular) require_nonzero_pivots(flow, matrix);
  if (a.rows() != a.cols()) return record;
  if (allow_singular && first_zero_on_diagonal(flow, matrix) != 0) {
    factors.condition = HUGE_VAL;
  } else {
    judge_condition(flow, warnings, factors, !overwrite && suitable ? a : Array(), scaling, sums);
  }
  report_condition(flow, warnings, factors);
  record.set("norm", norm(flow, sums, Norm::max)).set("condition", factors.condition);
  record.set("sensitive", factors.rebalanced || swamps_small_rows(flow, factors, scaling));
  return record;
}

TILEYARD_ROUTINE(lu,
                 .parameters =
                     "A, overwrite=false, pivot=true, check=true, allow_singular=false, "
                     "check_finite=true, pivoting=auto",
                 .summary = "P A = L U with row pivoting, as a record of LU and pivots.");
TILEYARD_COMMAND(lu,
                 .parameters = {{"A", "The matrix."},
                                {"pivot", "Do not pivot. It fails if that makes the factors inaccurate."},
                                {"allow_singular", "Go on past a pivot that is zero."}},
                 .result = "F", .parts = {{"LU", "L and U in one matrix."}, {"pivots", "The row swaps."}},
                 .examples = {"A.npy -o @F", "A.npy --lu LU.npy --pivots pivots.npy"});

}  // namespace
}  // namespace tileyard
