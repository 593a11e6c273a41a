// The 1-norm condition number of the matrix as it is, unscaled.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/routines/checks.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/determinant.h"

namespace tileyard {
namespace {

constexpr int kRounds = 4;

double cond(Flow& flow, const Value& a, Assume assume, bool overwrite) {
  require_matrix_or_factors(a, "cond");
  if (a.is_array()) {
    require_square(a.array(), "cond");
    const Value record = assume == Assume::pos
                             ? flow.invoke("cho_factor", {a, {"overwrite", overwrite}})
                             : flow.invoke("lu", {a, {"overwrite", overwrite}, {"allow_singular", true}});
    return cond(flow, record, assume, false);
  }
  const Factors factors = factors_of(a.record(), "cond");
  if (factors.condition.empty()) {
    throw invalid_input("cond needs the norm of ", factors.matrix.name(),
                        ", which check=false left out of its factorisation: factor it with check=true");
  }
  if (determinant(flow, factors).sign == 0.0) return HUGE_VAL;
  return estimate_condition(flow, factors, {.norm = a.record()["norm"].real()}, kRounds);
}

TILEYARD_ROUTINE(cond, .parameters = "A, assume=gen, overwrite=false",
                 .summary = "An estimate of the 1-norm condition number of a matrix or a factorisation.");

}  // namespace
}  // namespace tileyard
