// Singular values or eigenvalues, of which those up to a magnitude count as zero.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

void count_above(Tile<const double> values, Tile<double> count, double cutoff) {
  count[0] =
      static_cast<double>(std::ranges::count_if(values, [&](double x) { return std::abs(x) > cutoff; }));
}

template <class T>
void divide_by_values(Tile<const double> values, Tile<T> a, double cutoff, bool rows) {
  using Wide = std::conditional_t<is_complex(type_of<T>), Complex, double>;
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      const double value = values[rows ? i : j];
      a(i, j) = std::abs(value) > cutoff ? static_cast<T>(static_cast<Wide>(a(i, j)) / value) : T(0);
    }
  }
}

template <class T>
void flush_small(Tile<T> a, double cutoff) {
  std::ranges::replace_if(a, [&](T x) { return std::abs(x) <= cutoff; }, T(0));
}

double inspect_division(TileShape values, TileShape a, double /*cutoff*/, bool rows) {
  require_fit(values.size() == (rows ? a.rows() : a.cols()), "divide_by_values",
              "a value for each row or column");
  return static_cast<double>(a.size());
}

TILEYARD_KERNEL(count_above, .parameters = "values, count, cutoff",
                .summary = "How many have a larger magnitude.");
TILEYARD_GENERIC_KERNEL(flush_small, .parameters = "A, cutoff", .summary = "Makes the small elements zero.");
TILEYARD_GENERIC_KERNEL(
    divide_by_values, .parameters = "values, A, cutoff, rows=false",
    .summary = "Divides each column or row by its value, or makes it zero if that is small.",
    .inspect = inspector<inspect_division>);

}  // namespace
}  // namespace tileyard
