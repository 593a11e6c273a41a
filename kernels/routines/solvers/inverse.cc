// A⁻¹, as the solution of A X = I.
#include <tileyard/routine.h>

#include "kernels/routines/conform.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/operands.h"

namespace tileyard {
namespace {

Factors regular_factors(Flow& flow, const Array& a, Assume assume, bool overwrite, bool check) {
  Factors factors =
      factor(flow, coefficients(flow, a, floating(a.type()), assume, overwrite, check, "inverse"), check);
  if (check) require_regular(flow, factors);
  return factors;
}

Array inverse(Flow& flow, const Value& a, Assume assume, bool overwrite, bool check) {
  require_matrix_or_factors(a, "inverse");
  const Factors factors = a.is_record() ? regular_factors_of(flow, a.record(), check, "inverse")
                                        : regular_factors(flow, a.array(), assume, overwrite, check);
  Array x = flow.create(working_spec(factors.matrix));
  set_all(flow, x, 0, 1);
  solve_in_place(flow, factors, x);
  return x;
}

TILEYARD_ROUTINE(inverse, .parameters = "A, assume=gen, overwrite=false, check=true",
                 .summary = "The inverse of a square matrix, from the matrix or its factorisation.");

}  // namespace
}  // namespace tileyard
