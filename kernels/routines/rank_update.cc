#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/operand.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

void rank_update(Flow& flow, const Array& a, const InPlace& c, double alpha, double beta, Trans trans) {
  require_square(c, "rank_update");
  require_holds(c, floating(a.type()), "rank_update");
  if (rows_of(a, trans) != c.rows()) {
    throw invalid_input("the shapes of ", describe(a), " and ", describe(c),
                        " do not match: the first must have ", c.rows(),
                        trans == Trans::n ? " rows" : " columns");
  }
  if (trans == Trans::t && is_complex(a.type())) {
    throw invalid_input("the update by a complex ", a.name(), " is Hermitian: use trans=c, not trans=t");
  }
  const Array factor = &a.info() == &c.info() ? copy_as(flow, a, a.spec()) : a;
  const Trans first = trans == Trans::n ? Trans::n : Trans::c;
  const Trans second = trans == Trans::n ? Trans::c : Trans::n;
  multiply_add(flow, alpha, factor, first, factor, second, beta, c);
}

TILEYARD_ROUTINE(rank_update, .parameters = "A, C, alpha=1, beta=1, trans=n",
                 .summary = "C = alpha op(A) op(A)^H + beta C in place, on the elements that C stores.");

}  // namespace
}  // namespace tileyard
