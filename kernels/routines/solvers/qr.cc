// The QR factorisation as a record, and what can be done with its Q.
#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/warnings.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {
namespace {

Record qr(Flow& flow, const Array& a, bool overwrite, bool check) {
  const Array work = working_copy(flow, a, working_spec(a), overwrite);
  const Array sizes = check ? range_sizes(flow, column_sums(flow, work), work.type()) : Array();
  if (!sizes.empty()) require_finite(flow, work);
  scale_columns(flow, sizes, Scale::divide, work);
  const Reflectors q = qr_in_place(flow, work);
  scale_columns(flow, sizes, Scale::multiply, {work, Region::upper});
  Warnings warnings(flow);
  if (!sizes.empty() && !is_finite(flow, work)) warn_of_overflow(warnings, a.name(), work);
  Record record = flow.record("qr");
  record.set("R", economic_r(flow, q)).set("V", q.v).set("T", q.t).set("T_tree", q.t_tree);
  return record;
}

Array form_q(Flow& flow, const Record& factors) { return economic_q(flow, reflectors_of(factors, "form_q")); }

// Q B is also defined for the economic Q, by the number of rows in B.
Array apply_q(Flow& flow, const Record& factors, const Array& b, Trans trans) {
  const Reflectors q = reflectors_of(factors, "apply_q");
  if (trans != Trans::n || b.rows() != std::min(q.v.rows(), q.v.cols())) require_rows(q.v, b, q.v.rows());
  // Qᵀ B = conj(Qᴴ conj(B)).
  const bool conjugated = trans == Trans::t && is_complex(q.v.type());
  const auto conj = [&](const Array& x) { return conjugated ? flow.invoke("conj", {x}).array() : x; };
  const auto multiply = [&](const Array& given) {
    Array c = operand_for(flow, q, given);
    multiply_by_q(flow, q, trans != Trans::n, c);
    return c;
  };
  return conj(map_within_range(flow, conj(b), multiply).x);
}

TILEYARD_ROUTINE(qr, .parameters = "A, overwrite=false, check=true",
                 .summary = "A = Q R, as a record of R and the reflectors of Q.");
TILEYARD_COMMAND(qr, .parameters = {{"A", "The matrix."}}, .result = "F",
                 .parts = {{.field = "Q", .help = "Q, with orthonormal columns.", .made_by = "form_q"},
                           {"R", "The upper triangle R."}},
                 .examples = {"A.npy --q Q.npy --r R.npy"});
TILEYARD_ROUTINE(form_q, .parameters = "F", .summary = "The economic Q of a QR factorisation.");
TILEYARD_ROUTINE(apply_q, .parameters = "F, B, trans=n",
                 .summary = "op(Q) B, for the Q of a QR factorisation.");

}  // namespace
}  // namespace tileyard
