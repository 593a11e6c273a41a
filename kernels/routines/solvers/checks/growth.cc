#include "kernels/routines/solvers/checks/growth.h"

#include <cmath>
#include <limits>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {

double growth_of(Flow& flow, const Array& lu, const Array& sums, const Array& sizes) {
  const Array weights = column_sums(flow, {lu, Region::unit_lower}, sizes);
  const Array growth = zero_vector(flow, lu.cols(), lu.tile_width());
  flow.call_each({.i = all_rows(lu), .j = {0, lu.tile_cols()}, .most_gap = 0, .place = lu(kI, kJ)},
                 tile::column_growth, lu(kI, kJ), weights(kI, 0), sums(kJ, 0), growth(kJ, 0));
  return limits_of(flow, growth).largest;
}

bool swamps_small_rows(Flow& flow, const Factors& factors, const Scaling& scaling) {
  constexpr double kHarmlessSpread = 64;
  const Limits rows = limits_of(flow, scaling.rows);
  if (rows.largest <= kHarmlessSpread * rows.smallest) return false;
  const Array sizes = copy_as(flow, scaling.rows, scaling.rows.spec());
  permute(flow, factors.pivots, sizes, false);
  return !is_stable(factors.matrix, growth_of(flow, factors.matrix, scaling.cols, sizes));
}

UnderflowProbe::UnderflowProbe(Flow& flow, const Array& a, const Scaling& scaling)
    : flow_(flow), rows_(scaling.rows) {
  const Limits rows = limits_of(flow, rows_);
  const double tiny =
      is_single(a.type()) ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  if (a.rows() != a.cols() || rows.largest * tiny <= rows.smallest) return;
  x_ = flow.create(spec_beside(a, a.rows(), 1, a.type()));
  fill(flow, InPlace(x_), Pattern::random, 0);
  scale_rows(flow, scaling.cols, Scale::divide, x_);
  product_ = flow.create(x_.spec());
  multiply_add(flow, 1, a, Trans::n, x_, Trans::n, 0, product_);
}

bool UnderflowProbe::finds_a_loss_in(const Factors& factors) const {
  if (x_.empty()) return false;
  multiply_in_place(flow_, factors, x_);
  for_each_tile(x_, [&](Index i, Index j) { flow_.call(tile::axpy, product_(i, j), x_(i, j), -1); });
  const double allowed = 1024 * static_cast<double>(x_.rows()) * epsilon(x_.type());
  return !(largest_ratio(flow_, row_maxima(flow_, x_), rows_) <= allowed);
}

// Random matrices reach about √n, and those with both dense and sparse columns about n. The backward error
// stays below ε times the growth, and LAPACK's tests allow 30 n ε.
bool is_stable(const Array& lu, double growth) {
  return growth <= 16 * static_cast<double>(std::max<Index>({lu.rows(), lu.cols(), 1}));
}

std::string describe_growth(const Array& lu, double growth) {
  return concat("LU factors of ", lu.name(), " are inaccurate, because their elements ",
                std::isinf(growth) ? concat("left the range of ", name_of(lu.type()))
                                   : concat("grew by a factor of about ", roughly(growth)));
}

void require_nonzero_pivots(Flow& flow, const Array& factors) {
  const Index index = first_zero_on_diagonal(flow, factors);
  if (index == 0) return;
  throw Error(Reason::singular,
              concat(factors.name(), " is singular: pivot ", index, " of its factorisation is exactly zero. ",
                     "Look for rows or columns that are empty or repeat others."),
              index);
}

}  // namespace tileyard
