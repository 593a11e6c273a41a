// The Cholesky factorisation as a record, to keep and to solve with.
#include <tileyard/routine.h>

#include "kernels/routines/cholesky.h"
#include "kernels/routines/compressed_kinds.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/inputs/coefficients.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {
namespace {

Record cho_factor(Flow& flow, const Value& matrix, bool overwrite, bool check, bool check_finite) {
  if (is_compressed(matrix)) return flow.invoke("compressed_cho_factor", {matrix}).record();
  if (is_sparse(matrix)) return flow.invoke("sparse_cho_factor", {matrix, check, check_finite}).record();
  const Array given = matrix.array();
  const Coefficients a = coefficients(flow, given, floating(given.type()), Assume::pos, overwrite,
                                      {check, check_finite}, "cho_factor");
  const Array sums = a.judged ? column_sums(flow, {a.matrix, Region::hermitian}) : Array();
  Factors factors{.method = Method::cholesky, .matrix = cholesky(flow, a.matrix, a.writable, false)};
  Record record = flow.record("cholesky");
  record.set("L", factors.matrix);
  if (a.judged) {
    factors.condition = estimate_condition(flow, factors, a.scaling);
    Warnings warnings(flow);
    report_condition(flow, warnings, factors);
    record.set("norm", norm(flow, sums, Norm::max)).set("condition", factors.condition);
  }
  return record;
}

TILEYARD_ROUTINE(cho_factor, .parameters = "A, overwrite=false, check=true, check_finite=true",
                 .summary = "The Cholesky factorisation, as a record of the lower factor L.");

}  // namespace
}  // namespace tileyard
