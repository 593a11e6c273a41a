// Sums along the rows or columns of a tile, kept in float64, complex128 or int64.
#include <tileyard/kernel.h>

#include "kernels/tile/numbers/lanes.h"
#include "kernels/tile/numbers/wrapping.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, Index,
                                std::conditional_t<is_complex(type_of<T>), Complex, double>>;

constexpr auto kAdd = []<class T>(T x, T y) { return static_cast<T>(wrapping(x) + wrapping(y)); };

template <class T, class Total, class Term>
void sum_block(Block<const T> a, Tile<Total> sums, Index axis, const Term& term) {
  std::fill(sums.begin(), sums.end(), Total(0));
  for (Index j = 0; j < a.cols; ++j) {
    if (axis == 0) {
      sums[j] = fold_lanes<Total>(a.column(j), a.rows, term, kAdd);
    } else {
      for (Index i = 0; i < a.rows; ++i) sums[i] = kAdd(sums[i], term(a(i, j)));
    }
  }
}

void partial_sums(Tile<const void> a, Tile<void> sums, Index axis, bool absolute, double scale) {
  with_any_type(a.type(), [&]<class T>() {
    const Dense<T> dense(a.as<T>());
    if (absolute) return sum_block(dense.block(), sums.as<double>(), axis, [](T x) { return magnitude(x); });
    sum_block(dense.block(), sums.as<Wide<T>>(), axis, [=](T x) {
      if constexpr (std::is_integral_v<T>)
        return static_cast<Index>(x);
      else
        return static_cast<Wide<T>>(x) * scale;
    });
  });
}

double inspect_partial(TileShape a, TileShape sums, Index axis) {
  require_fit(sums.size() >= (axis == 0 ? a.cols() : a.rows()));
  return volume(a.rows(), a.cols());
}

void add_sums(Tiles<const void> parts, Tile<void> any, bool conjugated) {
  with_type(any.type(), [&]<class T>() {
    const Tile<T> total = any.as<T>();
    for (Index p = 0; p < parts.size(); ++p) {
      const Tile<const T> part = parts[p].as<T>();
      std::transform(total.begin(), total.end(), part.begin(), total.begin(),
                     [&](T sum, T x) { return kAdd(sum, conjugated ? conjugate(x) : x); });
    }
  });
}

double inspect_add(TileShapes parts, TileShape total) {
  for (Index p = 0; p < parts.size(); ++p) require_fit(parts[p].size() >= total.size());
  return volume(parts.size(), total.size());
}

// `scaled` has no tile, or one with the sums of the terms times `scale`. Those stand in for the sums that
// have overflowed.
void finish_sums(Tiles<const void> scaled, Tile<void> sums, double scale, double divisor) {
  auto* const parts = static_cast<double*>(sums.data());
  const auto* const spare = static_cast<const double*>(scaled.size() > 0 ? scaled[0].data() : nullptr);
  for (Index k = 0; k < sums.size() * (is_complex(sums.type()) ? 2 : 1); ++k)
    parts[k] = spare == nullptr || std::isfinite(parts[k]) ? parts[k] / divisor : spare[k] / divisor / scale;
}

double inspect_finish(TileShapes scaled, TileShape sums) {
  require_fit(sums.type() == ElementType::float64 || sums.type() == ElementType::complex128);
  require_fit(scaled.size() == 0 || (scaled[0].type() == sums.type() && scaled[0].size() == sums.size()));
  return volume(sums.rows(), sums.cols());
}

TILEYARD_KERNEL(finish_sums, .parameters = "scaled, sums, scale, divisor",
                .summary = "Divides sums, and replaces those that have overflowed by their scaled forms.",
                .inspect = inspector<inspect_finish>);
TILEYARD_KERNEL(
    partial_sums, .parameters = "A, sums, axis, absolute=false, scale=1",
    .summary = "The sums of a tile's columns (axis 0) or rows (axis 1). It can scale signed floats.",
    .inspect = inspector<inspect_partial>);
TILEYARD_KERNEL(add_sums, .parameters = "parts, total, conjugate=false",
                .summary = "Adds the leading elements of each part to the total.",
                .inspect = inspector<inspect_add>);

}  // namespace
}  // namespace tileyard
