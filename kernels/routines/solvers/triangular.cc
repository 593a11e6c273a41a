// op(T) X = B, for one triangle T of a matrix.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/rebalance.h"
#include "kernels/routines/solvers/factors/solution.h"
#include "kernels/routines/solvers/inputs/coefficients.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {
namespace {

enum class Triangle { lower, upper, stored };
constexpr const char* choices(Triangle) { return "lower|upper|stored"; }

bool is_upper(const Array& a, Triangle asked) {
  if (asked == Triangle::stored) return a.structure() == Structure::upper;
  const bool upper = asked == Triangle::upper;
  if (a.structure() == (upper ? Structure::lower : Structure::upper) && a.rows() > 1) {
    throw invalid_input(a.name(),
                        " does not store the triangle that was asked for, so only its diagonal would ",
                        "be solved with: ask for the other triangle");
  }
  return upper;
}

// The matrix is its own factor. It is copied only if it does not suit.
Factors as_factors(Flow& flow, const Array& a, ElementType type, bool upper, Diag diag) {
  ArraySpec spec = a.distribution() == Distribution::replicated ? working_spec(a) : square_tiled(a);
  spec.type = type;
  if (!suits(a, spec) || (upper && a.structure() != Structure::full))
    spec.structure = upper ? Structure::upper : Structure::lower;
  const Region triangle = diag == Diag::unit ? (upper ? Region::unit_upper : Region::unit_lower)
                                             : (upper ? Region::upper : Region::lower);
  return {.method = Method::substitution, .matrix = conform(flow, a, spec), .triangle = triangle};
}

// As any other matrix is judged, but that a better scaling needs no new factors. False if it is not finite.
bool judge(Flow& flow, Warnings& warnings, Factors& factors, const MatrixView& t) {
  const Scaling scaling = general_scaling(flow, t);
  if (std::isinf(scaling.norm)) return false;
  factors.condition = estimate_condition(flow, factors, scaling);
  if (may_be_badly_scaled(factors))
    reconsider(warnings, factors,
               estimate_condition(flow, factors, rebalance(flow, t, factors, scaling.rows)));
  require_regular(flow, warnings, factors);
  return true;
}

Array solve_triangular(Flow& flow, const Array& a, const Array& b, Triangle uplo, Trans trans, Diag diag,
                       bool check, bool check_finite) {
  require_square(a, "solve_triangular");
  require_rows(a, b, a.rows());
  const bool upper = is_upper(a, uplo);
  if (Checks(check, check_finite).input) {
    require_finite(flow, a);
    require_finite(flow, b);
  }
  if (diag == Diag::nonunit) require_nonzero_diagonal(flow, a);
  Factors factors = as_factors(flow, a, floating(a.type(), b.type()), upper, diag);
  const MatrixView t(factors.matrix, factors.triangle);
  Warnings warnings(flow);
  const bool judged = check && judge(flow, warnings, factors, t);
  Array x = solution_of(flow, warnings, a.name(), b, judged, [&](const Array& given) {
    Array y = copy_right_hand_side(flow, factors.matrix, given);
    solve_in_place(flow, factors, y, trans);
    return y;
  });
  require_determined(flow, t, factors, trans, x);
  return x;
}

TILEYARD_ROUTINE(solve_triangular,
                 .parameters = "A, B, uplo=stored, trans=n, diag=nonunit, check=true, check_finite=true",
                 .summary = "Solves op(A) X = B with one triangle of A.");

}  // namespace
}  // namespace tileyard
