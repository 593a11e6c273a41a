// Tells a complex symmetric matrix from a Hermitian one, and from one triangle with anything in the other.
#include <tileyard/kernel.h>

#include "kernels/tile/checks/asymmetry.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// Writes the position in the whole array, row + col * rows, of the first element on or below the diagonal
// that is not real and yet equals the one across the diagonal, both but for rounding. Or else infinity.
template <class T>
void find_complex_symmetry(Tile<const T> lower, Tile<const T> upper, Tile<double> out) {
  const Dense<T> below(lower);
  const Dense<T> above(upper);
  out[0] = std::numeric_limits<double>::infinity();
  for (Index j = 0; j < lower.cols(); ++j) {
    const Index col = lower.first_col() + j;
    for (Index i = std::max<Index>(col - lower.first_row(), 0); i < lower.rows(); ++i) {
      const T x = below.block()(i, j);
      const double rounding = kTolerance<T> * magnitude(x);
      if (std::abs(std::imag(x)) > rounding && magnitude(x - above.block()(j, i)) <= rounding) {
        out[0] = static_cast<double>(lower.first_row() + i + col * lower.array().rows);
        return;
      }
    }
  }
}

double inspect_complex_symmetry(TileShape lower, TileShape upper) {
  require_fit(Extent(lower) == Extent(upper, Trans::t));
  return 0;
}

TILEYARD_GENERIC_KERNEL(find_complex_symmetry, .parameters = "lower, upper, out",
                        .summary = "The position of the first complex element that is mirrored unconjugated.",
                        .inspect = inspector<inspect_complex_symmetry>);

}  // namespace
}  // namespace tileyard
