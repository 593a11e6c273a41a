// The 1-norm condition number of the matrix as it is, unscaled.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/factor.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/solvers/kept_factors.h"

namespace tileyard {
namespace {

constexpr int kRounds = 4;

// The size of A is split between the two sides of its inverse, whose own norm may overflow.
double condition_of(Flow& flow, const Factors& factors, long double one_norm) {
  if (first_zero_on_diagonal(flow, factors.matrix) != 0) return HUGE_VAL;
  const int half = std::isnormal(one_norm) ? std::ilogb(one_norm) / 2 : 0;
  const Array sizes = uniform_sizes(flow, factors.matrix, half);
  const auto rest = static_cast<double>(std::ldexp(one_norm, -2 * half));
  return estimate_condition(flow, factors, {sizes, sizes, rest}, kRounds);
}

double cond(Flow& flow, const Value& given, Assume assume, bool overwrite, Pivoting pivoting) {
  require_matrix_or_factors(given, "cond", assume);
  if (given.is_record()) {
    KeptFactors factors = factors_of(given.record(), "cond");
    examine(flow, factors);
    return condition_of(flow, factors, one_norm_of(flow, factors));
  }
  const Array matrix = given.array();
  Coefficients a =
      coefficients(flow, matrix, floating(matrix.type()), assume, overwrite, {true, true}, "cond", pivoting);
  keep_if_small(a);
  const long double one_norm = wide_one_norm(flow, a.matrix);
  return condition_of(flow, factor_stably(flow, a), one_norm);
}

TILEYARD_ROUTINE(cond, .parameters = "A, assume=gen, overwrite=false, pivoting=auto",
                 .summary = "An estimate of the 1-norm condition number of a matrix or a factorisation.");
TILEYARD_COMMAND(cond, .parameters = {{"A", "The matrix, or a kept factorisation of it."}},
                 .examples = {"A.mtx"});

}  // namespace
}  // namespace tileyard
