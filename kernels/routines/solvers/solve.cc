// op(A) X = B, from a matrix or from its factorisation.
#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/compressed_kinds.h"
#include "kernels/routines/solvers/checks/rebalance.h"
#include "kernels/routines/solvers/checks/residual.h"
#include "kernels/routines/solvers/factor.h"
#include "kernels/routines/solvers/factors/solution.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/kept_factors.h"
#include "kernels/routines/solvers/refine.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

Array solve_factored(Flow& flow, KeptFactors factors, const Array& b, Checks checks, Trans trans) {
  require_rows(factors.matrix, b, factors.matrix.rows());
  if (checks.input) require_finite(flow, b);
  Warnings warnings(flow);
  if (checks.answer) require_solvable(flow, warnings, factors);
  Array x = solve_with(flow, warnings, factors, b, trans, checks.answer);
  if (checks.answer) require_accurate(flow, factors, trans, x);
  return x;
}

// Empty, with a warning, if the caller has to factor the matrix in its own precision.
Array try_refinement(Flow& flow, Warnings& warnings, const Coefficients& a, const Array& b, Trans trans) {
  const Refinement refined = is_single(a.matrix.type())
                                 ? Refinement{.obstacle = "it is in single precision already"}
                                 : solve_by_refinement(flow, a, b, trans);
  flow.report("iterations", refined.iterations);
  if (refined.x.empty()) {
    warnings.add("solve fell back from refinement to factoring ", a.matrix.name(), " in ",
                 name_of(a.matrix.type()), ", because ", refined.obstacle, ".");
  }
  return refined.x;
}

Array solve_directly(Flow& flow, Warnings& warnings, const Coefficients& a, const Array& b, Trans trans) {
  const Factors factors = factor_regular(flow, warnings, a);
  Array x = solve_with(flow, warnings, factors, b, trans, a.judged);
  require_determined(flow, a.matrix, factors, trans, x);
  return x;
}

Array solve(Flow& flow, const Value& a_or_factors, const Array& b, Assume assume, bool refine,
            const Value& overwrite, bool check, Trans trans, bool residual, bool check_finite,
            const Value& pivots, Pivoting pivoting) {
  require_matrix_or_factors(a_or_factors, "solve", assume);
  const Checks checks(check, check_finite);
  if (!pivots.empty() && (!pivots.is_array() || !a_or_factors.is_array() || assume == Assume::pos))
    throw invalid_input(
        "pivots must be an array, and goes only with an array of LU factors and no assumption");
  if (refine && (is_sparse(a_or_factors) || is_compressed(a_or_factors)))
    throw invalid_input("refinement needs a dense matrix: leave out refine");
  if (is_compressed(a_or_factors))
    return flow.invoke("compressed_solve", {a_or_factors, b, checks.input}).array();
  if (is_sparse(a_or_factors)) {
    require_positive_if_sparse(a_or_factors, assume, "solve");
    return flow.invoke("sparse_solve", {a_or_factors, b, check, trans, residual, check_finite}).array();
  }
  if (a_or_factors.is_record() || !pivots.empty()) {
    if (refine) throw invalid_input("refinement needs the matrix, not its factorisation: leave out refine");
    if (!pivots.empty()) {
      if (checks.input) require_finite(flow, a_or_factors.array());
      return solve_factored(flow, factors_of(flow, a_or_factors.array(), pivots.array()), b, checks, trans);
    }
    const Record record = a_or_factors.record();
    if (record.kind() != "qr") return solve_factored(flow, factors_of(record, "solve"), b, checks, trans);
    if (trans != Trans::n)
      throw invalid_input(
          "a QR factorisation cannot solve the transposed system: give the matrix or its LU factors");
    return flow.invoke("lstsq", {record, b, {"check", check}, {"check_finite", check_finite}}).array();
  }
  const Array given = a_or_factors.array();
  require_square(given, "solve");
  require_rows(given, b, given.rows());
  if (checks.input) require_finite(flow, b);

  const bool given_up = is_given_up(overwrite, given, b);
  const ElementType type = floating(given.type(), b.type());
  Coefficients a = coefficients(flow, given, type, assume, given_up, checks, "solve", pivoting);
  residual = residual && !given_up;
  if (residual || (check && assume == Assume::gen && !given_up)) a.writable = false;
  Warnings warnings(flow);
  Array x = refine ? try_refinement(flow, warnings, a, b, trans) : Array();
  if (x.empty()) x = solve_directly(flow, warnings, a, b, trans);
  if (residual) report_residual(flow, warnings, a.matrix, trans, x, b);
  return x;
}

TILEYARD_ROUTINE(solve,
                 .parameters =
                     "A, B, assume=gen, refine=false, overwrite=none, check=true, trans=n, "
                     "residual=true, check_finite=true, pivots=none, pivoting=auto",
                 .summary = "Solves A X = B, for a square matrix or its factorisation.");
TILEYARD_COMMAND(solve,
                 .parameters = {{"A", "The matrix, or a kept factorisation of it."},
                                {"B", "A vector, or one right-hand side in each column."},
                                {"refine", "Factor in single precision, and refine to double."},
                                {"trans", "Solve with A, its transpose or its conjugate transpose."},
                                {"residual", "Do not compute the scaled residual."},
                                {"pivots", "The row swaps, if A holds L and U as 'lu --lu' writes them."}},
                 .sparse = RoutineCommand::Sparse::factored,
                 .examples = {"A.mtx b.npy -o x.npy", "K.mtx b.npy --assume pos --agents 3 -o x.npy",
                              "@F B.csv -o X.csv"});

}  // namespace
}  // namespace tileyard
