#include "kernels/routines/solvers/inputs/range.h"

#include <cmath>
#include <limits>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {
namespace {

Array to_range_scale(Flow& flow, Array sums, const SafeRange& range) {
  for (Index i = 0; i < sums.tile_rows(); ++i)
    flow.call(tile::to_range_scale, sums(i, 0), range.low, range.high, range.step);
  return sums;
}

}  // namespace

SafeRange safe_range(ElementType type) {
  return is_single(type) ? SafeRange{0x1p-102, 0x1p108, 0x1p24} : SafeRange{0x1p-969, 0x1p992, 0x1p53};
}

Array range_sizes(Flow& flow, const Array& sums, ElementType type) {
  const SafeRange safe = safe_range(type);
  const Limits limits = limits_of(flow, sums);
  if (limits.smallest >= safe.low && limits.largest <= safe.high) return {};
  return to_range_scale(flow, copy_as(flow, sums, sums.spec()), safe);
}

Index overflow_shift(ElementType type) { return is_single(type) ? 44 : 96; }

// The magnitude of a complex element may overflow where its parts do not.
int exponent_to_remove(Flow& flow, const Array& a) {
  const double largest = norm(flow, a, Norm::max);
  if (!std::isfinite(largest)) require_finite(flow, a);
  const int exponent =
      largest == 0 ? 0 : std::min(std::ilogb(largest), std::numeric_limits<double>::max_exponent);
  return std::abs(exponent) < (is_single(a.type()) ? 32 : 256) ? 0 : exponent / 2 * 2;
}

// The elements are scaled, since a sum or a magnitude may overflow where none of them does.
bool is_finite(Flow& flow, const MatrixView& a) {
  return std::isfinite(limits_of(flow, column_sums(flow, a, uniform_sizes(flow, a.array, 64))).largest);
}

Mapped map_within_range(Flow& flow, const Array& b, const LinearMap& map) {
  Array x = map(b);
  const Array sums = column_sums(flow, x);
  if (std::isfinite(limits_of(flow, sums).largest)) return {x, true};
  const double step = std::scalbln(1.0, overflow_shift(x.type()));
  const Array sizes = to_range_scale(flow, sums, {0, std::numeric_limits<double>::max(), step});
  ArraySpec spec = spec_beside(x, b.rows(), b.cols(), x.type());
  spec.tile_width = x.tile_width();
  spec.dimensions = b.info().dimensions;
  spec.name = b.name();
  x = {};
  const Array smaller = copy_as(flow, b, spec);
  scale_columns(flow, sizes, Scale::divide, smaller);
  x = map(smaller);
  scale_columns(flow, sizes, Scale::multiply, x);
  return {x, is_finite(flow, x)};
}

long double wide_one_norm(Flow& flow, const MatrixView& a, Trans trans) {
  if (a.array.rows() == 0) return 0;
  const Trans across = trans == Trans::n ? Trans::t : Trans::n;
  const auto scaled_norm = [&](int exponent) {
    const Array sums = weighted_row_sums(flow, a, across, uniform_sizes(flow, a.array, -exponent));
    return std::ldexp(static_cast<long double>(limits_of(flow, sums).largest), exponent);
  };
  const long double plain = scaled_norm(0);
  return std::isfinite(plain) ? plain : scaled_norm(64);
}

Array uniform_sizes(Flow& flow, const Array& a, int exponent) {
  Array sizes = flow.create({.rows = a.rows(), .cols = 1, .tile_height = a.tile_height(), .dimensions = 1});
  const double size = std::ldexp(1.0, exponent);
  set_all(flow, sizes, size, size);
  return sizes;
}

}  // namespace tileyard
