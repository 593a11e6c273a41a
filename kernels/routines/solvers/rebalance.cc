#include "kernels/routines/solvers/rebalance.h"

#include "kernels/routines/fill.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/operands.h"

namespace tileyard {

bool may_be_badly_scaled(const Factors& factors) {
  return !factors.is_cholesky() &&
         factors.condition.real() > condition_limit(factors.matrix.type(), factors.matrix.rows());
}

// Bauer: the best row sizes are the Perron vector of |A| |A⁻¹|. Two steps of the power method come close,
// with the largest of a few |A⁻¹ (rows ∘ noise)| standing in for |A⁻¹| rows.
Scaling rebalance(Flow& flow, const Array& a, const Factors& factors, const Array& rows) {
  constexpr Index kProbes = 4;
  const Array probes = flow.create(spec_beside(a, a.rows(), kProbes, a.type()));
  Array sizes = rows;
  for (Index step = 0; step < 2; ++step) {
    fill(flow, InPlace(probes), Pattern::normal, step);
    scale_rows(flow, sizes, Scale::multiply, probes);
    solve_in_place(flow, factors, probes);
    sizes = weighted_row_sizes(flow, a, row_sizes(flow, probes));
  }
  return general_scaling(flow, a, sizes);
}

void reconsider(Warnings& warnings, Factors& factors, double condition) {
  const double before = factors.condition.real();
  factors.condition = std::min(before, condition);
  if (may_be_badly_scaled(factors)) return;
  warnings.add(factors.matrix.name(), " is badly scaled: its condition number is about ", roughly(before),
               " after plain equilibration and ", roughly(condition),
               " with a better scaling, so some elements of a solution may be inaccurate.");
}

}  // namespace tileyard
