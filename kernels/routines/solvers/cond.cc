// The condition number of the matrix as it is, unscaled.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/decompositions/svd.h"
#include "kernels/routines/solvers/factor.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/solvers/kept_factors.h"
#include "kernels/tile/numbers/promotion.h"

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

enum class ConditionNorm { one, two };
constexpr const char* choices(ConditionNorm) { return "one|two"; }

double ratio_of_singular_values(Flow& flow, const Value& given) {
  if (!given.is_array())
    throw invalid_input("the 2-norm condition needs a dense matrix, not a factorisation");
  Array a = given.array();
  if (a.rows() == 0 || a.cols() == 0) return 1;
  if (const int exponent = exponent_to_remove(flow, a); exponent != 0) {
    a = copy_as(flow, a, working_spec(a));
    scale_columns(flow, {}, Scale::divide, a, exponent);
  }
  const Limits limits = limits_of(flow, singular_triplets(flow, a, Vectors::none).values);
  return limits.smallest == 0 ? HUGE_VAL : limits.largest / limits.smallest;
}

double cond(Flow& flow, const Value& given, Assume assume, bool overwrite, Pivoting pivoting,
            ConditionNorm ord) {
  if (ord == ConditionNorm::two) return ratio_of_singular_values(flow, given);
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

TILEYARD_ROUTINE(cond, .parameters = "A, assume=gen, overwrite=false, pivoting=auto, ord=one",
                 .summary = "The condition number: an estimate in the 1-norm, or exact in the 2-norm.");
TILEYARD_COMMAND(cond,
                 .parameters = {{"A", "The matrix, or a kept factorisation of it."}, {"ord", "Which norm."}},
                 .examples = {"A.mtx"});

}  // namespace
}  // namespace tileyard
