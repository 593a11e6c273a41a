#include "kernels/routines/solvers/checks/residual.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"

namespace tileyard {
namespace {

// `ratio` is the largest ‖r‖₁ / (‖op(A)‖₁ ‖x‖₁).
void report_ratio(Flow& flow, Warnings& warnings, std::string_view name, const Array& x, double ratio) {
  constexpr double kLargestSound = 30;  // as in LAPACK's tests
  const double residual = ratio == 0 ? 0 : ratio / (static_cast<double>(x.rows()) * epsilon(x.type()));
  flow.report("residual", residual);
  if (!flow.surveying() && !(residual < kLargestSound)) {
    warnings.add("The solution for ", name, " is inaccurate: its scaled residual is ", roughly(residual),
                 ", where a sound one is below ", kLargestSound,
                 ". Rescale the system if the solution is too large or too small for ", name_of(x.type()),
                 ".");
  }
}

}  // namespace

Array residual_of(Flow& flow, const Array& a, Trans trans, const Array& x, const Array& b) {
  Array r = copy_as(flow, b, x.spec());
  multiply_add(flow, -1, a, trans, x, Trans::n, 1, r);
  return r;
}

void report_residual(Flow& flow, Warnings& warnings, const Array& a, Trans trans, const Array& x,
                     const Array& b) {
  const long double one_norm = wide_one_norm(flow, a, trans);
  const Array lengths = column_sums(flow, x);
  const Limits limits = limits_of(flow, lengths);
  const SafeRange safe = safe_range(x.type());
  if ((limits.smallest == 0 || limits.smallest * one_norm >= safe.low) &&
      limits.largest * one_norm <= safe.high) {
    const double ratio = largest_ratio(flow, column_sums(flow, residual_of(flow, a, trans, x, b)), lengths);
    return report_ratio(flow, warnings, a.name(), x, ratio == 0 ? 0 : static_cast<double>(ratio / one_norm));
  }

  // Each column of X and B is scaled so that ‖x‖ is about 1 / √‖A‖. No product can then leave the range.
  const Index shift = std::isnormal(one_norm) ? std::ilogb(one_norm) / 2 : 0;
  const Array sizes = rounded(flow, lengths);
  const Array r = copy_as(flow, b, x.spec());
  scale_columns(flow, sizes, Scale::divide, r, shift);
  const Array sums = [&] {
    const Array y = copy_as(flow, x, x.spec());
    scale_columns(flow, sizes, Scale::divide, y, shift);
    multiply_add(flow, -1, a, trans, y, Trans::n, 1, r);
    return column_sums(flow, y);
  }();
  // The sums of X are raised by as much again, so that the ratio is about that of rounding.
  scale_columns(flow, {}, Scale::multiply, sums, 2 * shift);
  const double ratio = largest_ratio(flow, column_sums(flow, r), sums);
  report_ratio(flow, warnings, a.name(), x,
               ratio == 0 ? 0 : static_cast<double>(ratio / std::scalbln(one_norm, -2 * shift)));
}

void report_residual(Flow& flow, Warnings& warnings, std::string_view name,
                     const std::function<double()>& one_norm, const Array& x, const Array& r) {
  const double ratio = largest_ratio(flow, column_sums(flow, r), column_sums(flow, x));
  report_ratio(flow, warnings, name, x, ratio == 0 ? 0 : ratio / one_norm());
}

}  // namespace tileyard
