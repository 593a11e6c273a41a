// Least squares by QR: of the solutions that fit best, the shortest.
#include <tileyard/routine.h>

#include <cmath>
#include <limits>
#include <optional>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/checks/rank.h"
#include "kernels/routines/solvers/decompositions/dependent_columns.h"
#include "kernels/routines/solvers/decompositions/results.h"
#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/factors/solution.h"
#include "kernels/routines/solvers/inputs/coefficients.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/numbers/promotion.h"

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

// Solves with R diag(sizes), or with its pseudoinverse if the rank is deficient or `rtol` is given.
class UpperFactor {
 public:
  UpperFactor(Flow& flow, Warnings& warnings, const ScaledQr& a, const Value& rtol) : flow_(flow), a_(a) {
    const double suspect = suspect_condition(a.q), condition = scaled_condition(flow, a.r);
    if (a.r.rows() > 0 && !rtol.empty()) {
      Triplets found = triplets_for(flow, unscaled());
      values_ = found.values;
      truncated_.emplace(flow, std::move(found), tolerance_of(rtol, 0, "rtol"), 0);
    } else if (condition > suspect && is_finite(flow, a.r)) {
      dependent_.emplace(flow, unscaled(), 1 / suspect);
    }
    flow.report("rank", rank());
    if (!a.judged || rank() < a.r.rows()) return;
    flow.report("condition", condition);
    if (condition > suspect) {
      warnings.add(a.r.name(), " is nearly rank deficient: its condition number is about ",
                   roughly(condition), ", so a solution may have few correct digits.");
    }
  }

  Index rank() const {
    if (dependent_) return dependent_->rank();
    return truncated_ ? truncated_->rank() : a_.r.rows();
  }
  Array singular_values() const {
    return values_.empty() ? singular_triplets(flow_, unscaled(), Vectors::none).values : values_;
  }

  // It may overwrite `x`.
  Array solve(Array x, bool adjoint) const {
    if (dependent_) return dependent_->solve(x, adjoint);
    if (truncated_) return copy_as(flow_, truncated_->solve(x, adjoint), x.spec());
    if (adjoint) scale_rows(flow_, a_.sizes, Scale::divide, x);
    solve_triangular_in_place(flow_, a_.r, x, Uplo::upper, adjoint ? Trans::c : Trans::n);
    if (!adjoint) scale_rows(flow_, a_.sizes, Scale::divide, x);
    return x;
  }

 private:
  Array unscaled() const {
    if (a_.sizes.empty()) return a_.r;
    Array r = copy_as(flow_, a_.r, a_.r.spec());
    scale_columns(flow_, a_.sizes, Scale::multiply, r);
    return r;
  }

  Flow& flow_;
  const ScaledQr& a_;
  std::optional<DependentColumns> dependent_;
  std::optional<Truncated> truncated_;
  Array values_;
};

// A = Q R:  X = R⁺ (Qᴴ B)₁.
Array best_fit(Flow& flow, const ScaledQr& a, const UpperFactor& r, const Array& b) {
  const Array rotated = operand_for(flow, a.q, b);
  multiply_by_q(flow, a.q, true, rotated);
  ArraySpec spec = spec_beside(a.r, a.r.rows(), b.cols(), rotated.type());
  spec.dimensions = b.info().dimensions;
  return r.solve(copy_as(flow, rotated, spec), false);
}

// Aᴴ = Q R:  X = Q [(Rᴴ)⁺ B; 0].
Array shortest_solution(Flow& flow, const ScaledQr& adjoint, const UpperFactor& r, const Array& b) {
  Array x = operand_for(flow, adjoint.q, r.solve(solution_from(flow, adjoint.r, b), true));
  multiply_by_q(flow, adjoint.q, false, x);
  return x;
}

// Of A, or of Aᴴ if it is wide.
ScaledQr factor_for(Flow& flow, const Array& a, const Array& b, bool given_up, Checks checks) {
  ArraySpec spec = working_spec(a);
  spec.type = floating(a.type(), b.type());
  if (a.rows() >= a.cols()) return factor(flow, a, working_copy(flow, a, spec, given_up), checks);
  std::swap(spec.rows, spec.cols);
  spec.grid_rows = spec.grid_cols = 0;
  const Array work = flow.create(spec);
  assign(flow, a, work, {.trans = Trans::c});
  return factor(flow, a, work, checks);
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

struct Fit {
  Array x;
  Index rank = 0;
  Array values;
};

Fit fit(Flow& flow, const Value& given, const Array& b, const Value& overwrite, Checks checks,
        const Value& rtol, bool with_values) {
  require_matrix_or_factors(given, "lstsq");
  const bool factored = given.is_record();
  const Array a = factored ? reflectors_of(given.record(), "lstsq").v : given.array();
  const bool given_up = is_given_up(overwrite, a, b), wide = a.rows() < a.cols();
  require_rows(a, b, a.rows());
  tolerance_of(rtol, 0, "rtol");
  if (checks.input) require_finite(flow, b);
  if (factored && wide) throw invalid_input(describe(a), " is wide, so lstsq needs the matrix, not its QR");
  Fit found;
  {
    const ScaledQr qr =
        factored
            ? ScaledQr{reflectors_of(given.record(), "lstsq"), given.record()["R"].array(), {}, checks.answer}
            : factor_for(flow, a, b, given_up, checks);
    Warnings warnings(flow);
    const UpperFactor r(flow, warnings, qr, rtol);
    found.rank = r.rank();
    found.x = solution_of(flow, warnings, qr.r.name(), b, qr.judged, [&](const Array& side) {
      return wide ? shortest_solution(flow, qr, r, side) : best_fit(flow, qr, r, side);
    });
    if (with_values)
      found.values = values_for(flow, qr.r, qr.r.type(), r.singular_values(), "a singular value");
  }
  if (!factored && !given_up) report_fit(flow, a, found.x, b);
  return found;
}

Array lstsq(Flow& flow, const Value& a, const Array& b, const Value& overwrite, bool check, bool check_finite,
            const Value& rtol) {
  return fit(flow, a, b, overwrite, {check, check_finite}, rtol, false).x;
}

Record lstsq_fit(Flow& flow, const Value& a, const Array& b, const Value& overwrite, bool check_finite,
                 const Value& rtol) {
  const Fit found = fit(flow, a, b, overwrite, {true, check_finite}, rtol, true);
  return flow.record("lstsq_fit").set("X", found.x).set("rank", found.rank).set("values", found.values);
}

TILEYARD_ROUTINE(lstsq, .parameters = "A, B, overwrite=none, check=true, check_finite=true, rtol=none",
                 .summary = "The least-squares solution of A X = B, and of several the one of least norm.");
TILEYARD_COMMAND(lstsq,
                 .parameters = {{"A", "The matrix, or a kept QR factorisation of it."},
                                {"B", "A vector, or one right-hand side in each column."},
                                {"rtol", "Drop the singular values up to this times the largest."}},
                 .examples = {"design.csv y.csv -o beta.csv"});
TILEYARD_ROUTINE(lstsq_fit, .parameters = "A, B, overwrite=none, check_finite=true, rtol=none",
                 .summary = "What lstsq gives, as a record of X, the rank and the singular values.");

}  // namespace
}  // namespace tileyard
