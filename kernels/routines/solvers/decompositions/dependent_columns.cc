#include "kernels/routines/solvers/decompositions/dependent_columns.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/scaling.h"

namespace tileyard {
namespace {

constinit const Kernel flush_small("flush_small");

}  // namespace

DependentColumns::DependentColumns(Flow& flow, const Array& m, double rtol)
    : flow_(flow), lengths_(rounded(flow, column_norms(flow, m))) {
  const Array s = copy_as(flow, m, m.spec());
  scale_columns(flow, lengths_, Scale::divide, s);
  const Triplets found = triplets_for(flow, s);
  scaled_.emplace(flow, found, rtol, 0);
  if (rank() == m.cols()) return;

  null_ = flow.create(spec_beside(m, m.cols(), m.cols() - rank(), m.type()));
  assign(flow, found.right, null_, {.col = rank()});
  // Or D⁻¹ could make rounding errors the largest elements.
  flow.call_each(stored_tiles(null_), flush_small, null_(kI, kJ), rtol);
  scale_rows(flow, lengths_, Scale::divide, null_);
  scale_columns(flow, rounded(flow, column_norms(flow, null_)), Scale::divide, null_);
  of_null_.emplace(flow, triplets_for(flow, null_), std::sqrt(epsilon(m.type())), 0);
}

// With the null vectors themselves, since an orthonormal basis would lose the digits of their small rows.
void DependentColumns::remove_null_space(const Array& x) const {
  if (of_null_) multiply_add(flow_, -1, null_, Trans::n, of_null_->solve(x, false), Trans::n, 1, x);
}

Array DependentColumns::solve(const Array& b, bool adjoint) const {
  if (adjoint) {
    remove_null_space(b);
    scale_rows(flow_, lengths_, Scale::divide, b);
  }
  Array x = copy_as(flow_, scaled_->solve(b, adjoint), b.spec());
  if (adjoint) return x;
  scale_rows(flow_, lengths_, Scale::divide, x);
  remove_null_space(x);
  return x;
}

}  // namespace tileyard
