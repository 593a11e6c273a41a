#include "kernels/routines/solvers/checks/rebalance.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"

namespace tileyard {
namespace {

// Stands in for |op(A)⁻¹| sizes: the largest of a few |op(A)⁻¹ (sizes ∘ noise)|, as a power of two.
Array inverse_times(Flow& flow, const Factors& factors, Trans trans, const Array& sizes, Index seed) {
  constexpr Index kProbes = 4;
  const Array& a = factors.matrix;
  const Array noise = flow.create(spec_beside(a, a.rows(), kProbes, a.type()));
  fill(flow, InPlace(noise), Pattern::normal, seed);
  const auto solve = [&](const Array& z) {
    Array probes = copy_as(flow, z, z.spec());
    scale_rows(flow, sizes, Scale::multiply, probes);
    solve_in_place(flow, factors, probes, trans);
    return probes;
  };
  return row_sizes(flow, map_within_range(flow, noise, solve).x);
}

}  // namespace

bool may_be_badly_scaled(const Factors& factors) {
  return !factors.is_cholesky() &&
         factors.condition.real() > condition_limit(factors.matrix.type(), factors.matrix.rows());
}

// Bauer: the best row sizes are the Perron vector of |A| |A⁻¹|. Two steps of the power method come close.
Scaling rebalance(Flow& flow, const MatrixView& a, const Factors& factors, const Array& rows) {
  Array sizes = rows;
  for (Index step = 0; step < 2; ++step)
    sizes = rounded(
        flow, weighted_row_sums(flow, a, Trans::n, inverse_times(flow, factors, Trans::n, sizes, step)));
  return general_scaling(flow, a, sizes);
}

void reconsider(Warnings& warnings, Factors& factors, double condition) {
  const double before = factors.condition.real();
  factors.condition = std::min(before, condition);
  if (may_be_badly_scaled(factors)) return;
  factors.rebalanced = true;
  warnings.add(factors.matrix.name(), " is badly scaled: its condition number is about ", roughly(before),
               " after plain equilibration and ", roughly(condition),
               " with a better scaling, so some elements of a solution may be inaccurate.");
}

// Several columns count by the envelope of their normalised elements.
double condition_of_solution(Flow& flow, const Factors& factors, Trans trans, const Array& x,
                             const std::function<Array(const Array& w)>& errors) {
  const Array normalised = copy_as(flow, x, x.spec());
  scale_columns(flow, rounded(flow, column_sums(flow, x)), Scale::divide, normalised);
  const Array envelope = row_maxima(flow, normalised);
  const double size = limits_of(flow, envelope).largest;
  if (size == 0 || std::isinf(size)) return 0;
  return limits_of(flow, inverse_times(flow, factors, trans, errors(envelope), 0)).largest / size;
}

double solution_limit(ElementType type) { return 1e-3 / epsilon(type); }

void require_determined(Flow& flow, const MatrixView& a, const Factors& factors, Trans trans,
                        const Array& x) {
  if (!factors.rebalanced) return;
  const double condition = condition_of_solution(
      flow, factors, trans, x, [&](const Array& w) { return weighted_row_sums(flow, a, trans, w); });
  if (condition <= solution_limit(x.type())) return;
  throw Error(
      Reason::singular,
      concat(a.array.name(), " is singular to working precision for this right-hand side: the condition ",
             "number of the solution is about ", roughly(condition), ", which leaves it hardly a correct ",
             "digit in ", name_of(x.type()), ". Regularise the matrix."));
}

}  // namespace tileyard
