// The Cholesky factorisation as a record, to keep and to solve with.
#include <tileyard/routine.h>

#include "kernels/routines/cholesky.h"
#include "kernels/routines/norm.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/sparse_kinds.h"

namespace tileyard {
namespace {

Record cho_factor(Flow& flow, const Value& matrix, bool overwrite, bool check) {
  if (is_sparse(matrix)) return flow.invoke("sparse_cho_factor", {matrix, check}).record();
  const Array given = matrix.array();
  const Coefficients a =
      coefficients(flow, given, floating(given.type()), Assume::pos, overwrite, check, "cho_factor");
  const Scaling scaling = check ? scaling_of(flow, a) : Scaling{};
  const double one_norm = check ? norm(flow, a.matrix, Norm::one) : 0;
  Factors factors{.matrix = cholesky(flow, a.matrix, a.writable, false)};
  Record record = flow.record("cholesky");
  record.set("L", factors.matrix);
  if (check) {
    factors.condition = estimate_condition(flow, factors, scaling);
    Warnings warnings(flow);
    report_condition(flow, warnings, factors);
    record.set("norm", one_norm).set("condition", factors.condition);
  }
  return record;
}

TILEYARD_ROUTINE(cho_factor, .parameters = "A, overwrite=false, check=true",
                 .summary = "The Cholesky factorisation, as a record of the lower factor L.");

}  // namespace
}  // namespace tileyard
