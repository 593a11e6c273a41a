// Least squares for a matrix of full rank: the best fit if it is tall, and the shortest solution if it is
// wide.
#include <tileyard/routine.h>

#include <cmath>
#include <limits>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/checks/rank.h"
#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/factors/solution.h"
#include "kernels/routines/solvers/inputs/coefficients.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"

namespace tileyard {
namespace {

// The QR factorisation of A diag(sizes)⁻¹.
struct ScaledQr {
  Reflectors q;
  Array r;
  Array sizes;  // empty unless a column is near an end of the range
  bool judged;
};

// `work` holds `a` or its adjoint.
ScaledQr factor(Flow& flow, const Array& a, const Array& work, Checks checks) {
  const Array sizes = checks.answer ? range_sizes(flow, column_sums(flow, work), work.type()) : Array();
  const bool finite = sizes.empty() || is_finite(flow, work);
  if (!finite && checks.input) require_finite(flow, a);
  scale_columns(flow, sizes, Scale::divide, work);
  const Reflectors q = qr_in_place(flow, work);
  return {q, economic_r(flow, q), sizes, checks.answer && finite};
}

// A = Q R:  X = R⁻¹ (Qᴴ B)₁.
Array fit(Flow& flow, const ScaledQr& a, const Array& b) {
  Warnings warnings(flow);
  require_full_rank(flow, warnings, a.q, a.r, "column", a.judged);
  return solution_of(flow, warnings, a.r.name(), b, a.judged, [&](const Array& given) {
    const Array rotated = operand_for(flow, a.q, given);
    multiply_by_q(flow, a.q, true, rotated);
    ArraySpec spec = spec_beside(a.r, a.r.rows(), b.cols(), rotated.type());
    spec.dimensions = b.info().dimensions;
    Array x = copy_as(flow, rotated, spec);
    solve_triangular_in_place(flow, a.r, x, Uplo::upper);
    scale_rows(flow, a.sizes, Scale::divide, x);
    return x;
  });
}

// Aᴴ = Q R:  X = Q [R⁻ᴴ B; 0].
Array shortest_solution(Flow& flow, const Array& a, const Array& b, ArraySpec spec, Checks checks) {
  std::swap(spec.rows, spec.cols);
  spec.grid_rows = spec.grid_cols = 0;
  const Array work = flow.create(spec);
  assign(flow, a, work, {.trans = Trans::c});
  const ScaledQr adjoint = factor(flow, a, work, checks);
  Warnings warnings(flow);
  require_full_rank(flow, warnings, adjoint.q, adjoint.r, "row", adjoint.judged);
  return solution_of(flow, warnings, a.name(), b, adjoint.judged, [&](const Array& given) {
    const Array y = solution_from(flow, adjoint.r, given);
    scale_rows(flow, adjoint.sizes, Scale::divide, y);
    solve_triangular_in_place(flow, adjoint.r, y, Uplo::upper, Trans::c);
    Array x = operand_for(flow, adjoint.q, y);
    multiply_by_q(flow, adjoint.q, false, x);
    return x;
  });
}

// A new full copy, divided by 2^exponent.
Array reduced(Flow& flow, const Array& a, const Array& like, Index exponent) {
  Array copy = copy_as(flow, a, spec_beside(like, a.rows(), a.cols(), like.type()));
  scale_columns(flow, {}, Scale::divide, copy, exponent);
  return copy;
}

int exponent_of(long double size) { return std::isnormal(size) ? std::ilogb(size) : 0; }

// With R = B - A X:  ‖R‖, and  ‖Aᴴ R‖ / (‖A‖ (‖A‖ ‖X‖ + ‖B‖) max(m, n) ε),  in the Frobenius norm.
// X and B are scaled to a largest term of about 1, and so is an A near an end of the range.
void report_fit(Flow& flow, Array a, const Array& x, const Array& b) {
  const auto largest = [&](const Array& array) {
    return std::min<long double>(norm(flow, array, Norm::max), std::numeric_limits<double>::max());
  };
  const SafeRange safe = safe_range(x.type());
  long double size = norm(flow, a, Norm::fro);
  int shift = 0;
  if (size > safe.high || size < safe.low) {
    shift = exponent_of(largest(a));
    a = reduced(flow, a, x, shift);
    size = norm(flow, a, Norm::fro);
  }
  const int exponent = exponent_of(std::max(std::ldexp(size, shift) * largest(x), largest(b)));
  const Array y = reduced(flow, x, x, exponent - shift);
  const Array r = reduced(flow, b, x, exponent);
  const long double scale = size * norm(flow, y, Norm::fro) + norm(flow, r, Norm::fro);
  multiply_add(flow, -1, a, Trans::n, y, Trans::n, 1, r);
  const double distance = norm(flow, r, Norm::fro);
  long double residual = std::isfinite(distance) ? 0 : distance;
  if (std::isfinite(distance) && distance != 0 && size != 0) {
    residual = norm(flow, matmul(flow, a, r, Trans::c), Norm::fro) / (size * scale) /
               (static_cast<double>(std::max(a.rows(), a.cols())) * epsilon(x.type()));
  }
  flow.report("residual_norm", std::ldexp(distance, exponent));
  flow.report("residual", static_cast<double>(residual));
}

Array lstsq(Flow& flow, const Value& a_or_factors, const Array& b, const Value& overwrite, bool check,
            bool check_finite) {
  require_matrix_or_factors(a_or_factors, "lstsq");
  const Checks checks(check, check_finite);
  const bool factored = a_or_factors.is_record();
  const Array a = factored ? reflectors_of(a_or_factors.record(), "lstsq").v : a_or_factors.array();
  const bool given_up = is_given_up(overwrite, a, b);
  require_rows(a, b, a.rows());
  if (checks.input) require_finite(flow, b);
  if (factored) {
    if (a.rows() < a.cols())
      throw invalid_input(describe(a), " is wide, so lstsq needs the matrix, not its QR");
    const Record record = a_or_factors.record();
    return fit(flow, {reflectors_of(record, "lstsq"), record["R"].array(), {}, check}, b);
  }

  ArraySpec spec = working_spec(a);
  spec.type = floating(promote(a.type(), b.type()));
  Array x = a.rows() < a.cols()
                ? shortest_solution(flow, a, b, spec, checks)
                : fit(flow, factor(flow, a, working_copy(flow, a, spec, given_up), checks), b);
  if (!given_up) report_fit(flow, a, x, b);
  return x;
}

TILEYARD_ROUTINE(lstsq, .parameters = "A, B, overwrite=none, check=true, check_finite=true",
                 .summary = "The least-squares solution of A X = B, of minimum norm if A is wide.");
TILEYARD_COMMAND(lstsq,
                 .parameters = {{"A", "The matrix, or a kept QR factorisation of it."},
                                {"B", "A vector, or one right-hand side in each column."}},
                 .examples = {"design.csv y.csv -o beta.csv"});

}  // namespace
}  // namespace tileyard
