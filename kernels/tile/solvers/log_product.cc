// A determinant from the diagonal of a triangular factor, as a sign and a logarithm, which cannot overflow.
#include <tileyard/kernel.h>

#include <cmath>

#include "kernels/tile/solvers/shapes.h"

namespace tileyard {
namespace {

template <class T>
void log_product(Tiles<const T> diagonal, Tiles<const Index> pivots, Tile<double> result) {
  Complex sign = 1;
  long double logarithm = 0;
  for (Index i = 0; i < diagonal.size(); ++i) {
    for (const Complex element : diagonal[i]) {
      const double size = std::abs(element);
      sign *= size == 0 ? 0 : element / size;
      logarithm += std::log(size);
    }
  }
  for (Index i = 0; i < pivots.size(); ++i) {
    for (Index row = pivots[i].first_row(); const Index other : pivots[i]) {
      if (other != row++) sign = -sign;
    }
  }
  sign = sign == 0.0 ? 0 : sign / std::abs(sign);
  result[0] = sign.real();
  result[1] = sign.imag();
  result[2] = static_cast<double>(logarithm);
}

double inspect_log_product(TileShapes diagonal, TileShapes /*pivots*/, TileShape result) {
  require_fit(result.size() == 3, "log_product", "a result of three elements");
  return static_cast<double>(total_rows(diagonal));
}

TILEYARD_GENERIC_KERNEL(log_product, .parameters = "diagonal, pivots, result",
                        .summary = "A determinant's sign (real and imaginary part) and its log magnitude.",
                        .inspect = inspector<inspect_log_product>);

}  // namespace
}  // namespace tileyard
