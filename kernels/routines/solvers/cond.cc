// The 1-norm condition number of the matrix as it is, unscaled.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/routines/norm.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/determinant.h"

namespace tileyard {
namespace {

constexpr int kRounds = 4;

double condition_of(Flow& flow, const Factors& factors, double one_norm) {
  if (determinant(flow, factors).sign == 0.0) return HUGE_VAL;
  return estimate_condition(flow, factors, {.norm = one_norm}, kRounds);
}

double cond(Flow& flow, const Value& given, Assume assume, bool overwrite) {
  require_matrix_or_factors(given, "cond");
  if (given.is_array()) {
    const Array matrix = given.array();
    const Coefficients a =
        coefficients(flow, matrix, floating(matrix.type()), assume, overwrite, true, "cond");
    const double one_norm = norm(flow, a.matrix, Norm::one);
    return condition_of(flow, factor_unscaled(flow, a), one_norm);
  }
  const Factors factors = factors_of(given.record(), "cond");
  if (factors.condition.empty()) {
    throw invalid_input("cond needs the norm of ", factors.matrix.name(),
                        ", which check=false left out of its factorisation: factor it with check=true");
  }
  return condition_of(flow, factors, given.record()["norm"].real());
}

TILEYARD_ROUTINE(cond, .parameters = "A, assume=gen, overwrite=false",
                 .summary = "An estimate of the 1-norm condition number of a matrix or a factorisation.");

}  // namespace
}  // namespace tileyard
