// op(A) X = B, from a matrix or from its factorisation.
#include <tileyard/routine.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/factors.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/refine.h"
#include "kernels/routines/solvers/residual.h"
#include "kernels/routines/sparse_kinds.h"

namespace tileyard {
namespace {

Array solve_factored(Flow& flow, const Record& record, const Array& b, bool check, Trans trans) {
  if (record.kind() == "qr" && trans == Trans::n) {
    return flow.invoke("lstsq", {record, b, {"check", check}}).array();
  }
  const Array matrix = factors_of(record, "solve").matrix;
  require_rows(matrix, b, matrix.rows());
  if (check) require_finite(flow, b);
  Warnings warnings(flow);
  const Factors factors = regular_factors_of(flow, warnings, record, check, "solve");
  Array x = solution_from(flow, matrix, b);
  solve_in_place(flow, factors, x, trans);
  if (check) warn_unless_finite(flow, warnings, matrix, x);
  return x;
}

// Empty, with a warning, if the caller has to factor the matrix in its own precision.
Refinement try_refinement(Flow& flow, Warnings& warnings, const Coefficients& a, const Array& b, Trans trans,
                          bool check) {
  Refinement refined = is_single(a.matrix.type())
                           ? Refinement{.obstacle = "it is in single precision already"}
                           : solve_by_refinement(flow, a, b, trans, check);
  flow.report("iterations", refined.iterations);
  if (refined.x.empty()) {
    warnings.add("solve fell back from refinement to factoring ", a.matrix.name(), " in ",
                 name_of(a.matrix.type()), ", because ", refined.obstacle, ".");
  }
  return refined;
}

Array solve(Flow& flow, const Value& a_or_factors, const Array& b, Assume assume, bool refine,
            const Value& overwrite, bool check, Trans trans, bool residual) {
  require_matrix_or_factors(a_or_factors, "solve");
  if (is_sparse(a_or_factors)) {
    if (refine) throw invalid_input("refinement needs a dense matrix: leave out refine");
    require_positive_if_sparse(a_or_factors, assume, "solve");
    return flow.invoke("sparse_solve", {a_or_factors, b, check, trans, residual}).array();
  }
  if (a_or_factors.is_record()) {
    if (refine) throw invalid_input("refinement needs the matrix, not its factorisation: leave out refine");
    return solve_factored(flow, a_or_factors.record(), b, check, trans);
  }
  const Array given = a_or_factors.array();
  require_square(given, "solve");
  require_rows(given, b, given.rows());
  if (check) require_finite(flow, b);

  const bool given_up = is_given_up(overwrite, given, b);
  const ElementType type = floating(promote(given.type(), b.type()));
  Coefficients a = coefficients(flow, given, type, assume, given_up, check, "solve");
  Warnings warnings(flow);
  if (refine) {
    const Refinement refined = try_refinement(flow, warnings, a, b, trans, check);
    if (!refined.x.empty()) {
      if (residual) report_residual(flow, warnings, a.matrix, trans, refined.x, refined.residual);
      return refined.x;
    }
  }

  residual = residual && !given_up;
  if (residual || (check && assume == Assume::gen && !given_up)) a.writable = false;
  Array x = solution_from(flow, a.matrix, b);
  {
    const Factors factors = factor(flow, warnings, a, check);
    if (check) require_regular(flow, warnings, factors);
    solve_in_place(flow, factors, x, trans);
  }
  if (residual) report_residual(flow, warnings, a.matrix, trans, x, residual_of(flow, a.matrix, trans, x, b));
  // A residual shows an overflow by itself.
  if (check && !residual) warn_unless_finite(flow, warnings, a.matrix, x);
  return x;
}

TILEYARD_ROUTINE(solve,
                 .parameters =
                     "A, B, assume=gen, refine=false, overwrite=none, check=true, trans=n, "
                     "residual=true",
                 .summary = "Solves A X = B, for a square matrix or its factorisation.");

}  // namespace
}  // namespace tileyard
