// Diagonal scaling. Sizes are float64 whatever the matrix holds, so that scaling can bring it into range.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/conditioning/handles.h"
#include "kernels/tile/solvers/conditioning/region.h"

namespace tileyard {
namespace {

template <class From, class To>
void scale(Tile<const double> sizes, bool divide, Tile<const From> a, Tile<To> b) {
  using Wide = std::conditional_t<is_complex(type_of<From>), Complex, double>;
  std::vector<double> factors(sizes.begin(), sizes.end());
  if (divide) std::ranges::transform(factors, factors.begin(), [](double size) { return 1 / size; });
  const Index rows = a.rows();
  for (Index j = 0; j < a.cols(); ++j) {
    const From* from = a.column(j);
    To* to = b.column(j);
    for (Index i = 0; i < rows; ++i) to[i] = static_cast<To>(static_cast<Wide>(from[i]) * factors[i]);
  }
}

template <class T>
void scale_rows(Tile<const double> sizes, Tile<T> a, bool divide) {
  scale<T, T>(sizes, divide, a, a);
}

template <class T>
void copy_scaled(Tile<const double> sizes, Tile<const T> a, Tile<void> b) {
  using Single = std::conditional_t<is_complex(type_of<T>), std::complex<float>, float>;
  if (b.type() == a.type())
    scale<T, T>(sizes, true, a, b.as<T>());
  else
    scale<T, Single>(sizes, true, a, b.as<Single>());
}

// The factor is a power of two that need not fit a double, so it is applied in two halves.
template <class T>
void scale_columns(Tiles<const double> sizes, Tile<T> a, bool divide, Index shift, Region region) {
  using Wide = std::conditional_t<is_complex(type_of<T>), Complex, double>;
  constexpr Index kFarthest = 2044;
  shift = std::clamp(shift, -kFarthest, kFarthest);
  for (Index j = 0; j < a.cols(); ++j) {
    const Index exponent =
        std::clamp(shift + (sizes.size() > 0 ? std::ilogb(sizes[0][j]) : 0), -kFarthest, kFarthest) *
        (divide ? -1 : 1);
    if (exponent == 0) continue;
    const double first = std::scalbln(1.0, exponent / 2), second = std::scalbln(1.0, exponent - exponent / 2);
    const RegionColumn rows = column_of(a, region, j);
    T* x = a.column(j);
    for (Index i = rows.begin; i < rows.end; ++i)
      x[i] = static_cast<T>(static_cast<Wide>(x[i]) * first * second);
  }
}

void to_range_scale(Tile<double> sizes, double low, double high, double step) {
  for (double& size : sizes) size = !(size <= high) ? step : size > 0 && size < low ? 1 / step : 1;
}

// Every result has a finite reciprocal.
void to_scale(Tile<double> sizes, bool root) {
  constexpr int kLargestExponent = 1022;
  for (double& size : sizes) {
    if (!(size > 0))
      size = 1;
    else if (root)
      size = std::sqrt(size);
    else
      size = std::ldexp(1.0, std::clamp(std::ilogb(size), -kLargestExponent, kLargestExponent));
  }
}

double inspect_scale_rows(TileShape sizes, TileShape a) {
  require_fit(sizes.size() == a.rows(), "scaling", "one size for each row");
  return static_cast<double>(a.size());
}
double inspect_scale_columns(TileShapes sizes, TileShape a) {
  require_fit(sizes.size() == 0 || sizes[0].size() == a.cols(), "scale_columns",
              "no sizes, or one for each column");
  return 2 * static_cast<double>(a.size());
}
double inspect_copy_scaled(TileShape sizes, TileShape a, TileShape b) {
  require_fit(a.rows() == b.rows() && a.cols() == b.cols(), "copy_scaled", "tiles of one shape");
  return inspect_scale_rows(sizes, a);
}

TILEYARD_GENERIC_KERNEL(scale_rows, .parameters = "sizes, A, divide=false",
                        .summary = "Multiplies or divides each row by its size.",
                        .inspect = inspector<inspect_scale_rows>);
TILEYARD_GENERIC_KERNEL(copy_scaled, .parameters = "sizes, A, B",
                        .summary = "B = A with each row divided by its size, in A's precision or in single.",
                        .inspect = inspector<inspect_copy_scaled>);
TILEYARD_GENERIC_KERNEL(
    scale_columns, .parameters = "sizes, A, divide=false, shift=0, region=whole",
    .summary = "Multiplies or divides each column by 2^shift and its size, a power of two.",
    .inspect = inspector<inspect_scale_columns>);
TILEYARD_KERNEL(
    to_range_scale, .parameters = "sizes, low, high, step",
    .summary = "Sets sizes above high to step, positive ones below low to 1 / step, and others to 1.");
TILEYARD_KERNEL(to_scale, .parameters = "sizes, root=false",
                .summary = "Rounds sizes down to powers of two, or takes their roots. A zero becomes 1.");

}  // namespace
}  // namespace tileyard
