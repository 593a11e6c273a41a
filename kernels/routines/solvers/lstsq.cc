// Least squares for a matrix of full rank: the best fit if it is tall, and the shortest solution if it is
// wide.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/norm.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/factors.h"
#include "kernels/routines/solvers/geqrf.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/rank.h"
#include "kernels/tile/handles.h"

namespace tileyard {
namespace {

// A = Q R:  X = R⁻¹ (Qᴴ B)₁.
Array fit(Flow& flow, const Reflectors& q, const Array& r, const Array& b, bool check) {
  const Array rotated = operand_for(flow, q, b);
  multiply_by_q(flow, q, true, rotated);
  Warnings warnings(flow);
  require_full_rank(flow, warnings, q, r, "column", check);
  ArraySpec spec = spec_beside(r, r.rows(), b.cols(), rotated.type());
  spec.dimensions = b.info().dimensions;
  Array x = copy_as(flow, rotated, spec);
  solve_triangular_in_place(flow, r, x, Uplo::upper);
  if (check) warn_unless_finite(flow, warnings, r, x);
  return x;
}

// Aᴴ = Q R:  X = Q [R⁻ᴴ B; 0].
Array shortest_solution(Flow& flow, const Array& a, const Array& b, ArraySpec spec, bool check) {
  std::swap(spec.rows, spec.cols);
  spec.grid_rows = spec.grid_cols = 0;
  const Array adjoint = flow.create(spec);
  assign(flow, a, adjoint, {.trans = Trans::c});
  const Reflectors q = qr_in_place(flow, adjoint);
  const Array r = economic_r(flow, q);
  Warnings warnings(flow);
  require_full_rank(flow, warnings, q, r, "row", check);
  const Array y = solution_from(flow, r, b);
  solve_triangular_in_place(flow, r, y, Uplo::upper, Trans::c);
  Array x = operand_for(flow, q, y);
  multiply_by_q(flow, q, false, x);
  if (check) warn_unless_finite(flow, warnings, a, x);
  return x;
}

// With R = B - A X:  ‖R‖, and  ‖Aᴴ R‖ / (‖A‖ (‖A‖ ‖X‖ + ‖B‖) max(m, n) ε),  in the Frobenius norm.
void report_fit(Flow& flow, const Array& a, const Array& x, const Array& b) {
  const Array r = copy_as(flow, b, spec_beside(x, b.rows(), b.cols(), x.type()));
  multiply_add(flow, -1, a, Trans::n, x, Trans::n, 1, r);
  const double distance = norm(flow, r, Norm::fro), size = norm(flow, a, Norm::fro);
  double residual = 0;
  if (!std::isfinite(distance)) {
    residual = distance;
  } else if (distance != 0 && size != 0) {
    const double scale = size * norm(flow, x, Norm::fro) + norm(flow, b, Norm::fro);
    for_each_tile(r, [&](Index i, Index j) { flow.call(tile::scal, r(i, j), 1 / scale); });
    residual = norm(flow, matmul(flow, a, r, Trans::c), Norm::fro) / size /
               (static_cast<double>(std::max(a.rows(), a.cols())) * epsilon(x.type()));
  }
  flow.report("residual_norm", distance);
  flow.report("residual", residual);
}

Array lstsq(Flow& flow, const Value& a_or_factors, const Array& b, const Value& overwrite, bool check) {
  require_matrix_or_factors(a_or_factors, "lstsq");
  const bool factored = a_or_factors.is_record();
  const Array a = factored ? reflectors_of(a_or_factors.record(), "lstsq").v : a_or_factors.array();
  const bool given_up = is_given_up(overwrite, a, b);
  require_rows(a, b, a.rows());
  if (check) require_finite(flow, b);
  if (factored) {
    if (a.rows() < a.cols())
      throw invalid_input(describe(a), " is wide, so lstsq needs the matrix, not its QR");
    const Record record = a_or_factors.record();
    return fit(flow, reflectors_of(record, "lstsq"), record["R"].array(), b, check);
  }

  if (check) require_finite(flow, a);
  ArraySpec spec = working_spec(a);
  spec.type = floating(promote(a.type(), b.type()));
  Array x;
  if (a.rows() < a.cols()) {
    x = shortest_solution(flow, a, b, spec, check);
  } else {
    const Reflectors q = qr_in_place(flow, working_copy(flow, a, spec, given_up));
    x = fit(flow, q, economic_r(flow, q), b, check);
  }
  if (!given_up) report_fit(flow, a, x, b);
  return x;
}

TILEYARD_ROUTINE(lstsq, .parameters = "A, B, overwrite=none, check=true",
                 .summary = "The least-squares solution of A X = B, of minimum norm if A is wide.");

}  // namespace
}  // namespace tileyard
