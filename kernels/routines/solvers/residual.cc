#include "kernels/routines/solvers/residual.h"

#include "kernels/routines/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/norm.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/scaling.h"

namespace tileyard {

Array residual_of(Flow& flow, const Array& a, Trans trans, const Array& x, const Array& b) {
  Array r = copy_as(flow, b, x.spec());
  multiply_add(flow, -1, a, trans, x, Trans::n, 1, r);
  return r;
}

void report_residual(Flow& flow, Warnings& warnings, const Array& a, Trans trans, const Array& x,
                     const Array& r) {
  const auto one_norm = [&] { return norm(flow, a, trans == Trans::n ? Norm::one : Norm::inf); };
  report_residual(flow, warnings, a.name(), one_norm, x, r);
}

void report_residual(Flow& flow, Warnings& warnings, std::string_view name,
                     const std::function<double()>& one_norm, const Array& x, const Array& r) {
  constexpr double kLargestSound = 30;  // as in LAPACK's tests
  double residual = largest_ratio(flow, column_sums(flow, r), column_sums(flow, x));
  if (residual != 0) {
    residual /= one_norm();
    residual /= static_cast<double>(x.rows()) * epsilon(x.type());
  }
  flow.report("residual", residual);
  if (!flow.surveying() && !(residual < kLargestSound)) {
    warnings.add("The solution for ", name, " is inaccurate: its scaled residual is ", roughly(residual),
                 ", where a sound one is below ", kLargestSound,
                 ". Rescale the system if it overflowed, or solve it by lstsq.");
  }
}

}  // namespace tileyard
