// A determinant from the diagonal of a triangular factor, in forms that cannot overflow: as a sign and
// a logarithm, and as a fraction and a power of two, which are exact where the product is.
#include <tileyard/kernel.h>

#include <cmath>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class T>
void log_product(Tiles<const T> diagonal, Tiles<const Index> pivots, Tile<double> result) {
  std::complex<long double> fraction = 1;
  Index exponent = 0;
  long double logarithm = 0;
  for (Index i = 0; i < diagonal.size(); ++i) {
    for (const T element : diagonal[i]) {
      const std::complex<long double> factor(std::real(element), std::imag(element));
      logarithm += std::log(std::abs(factor));
      fraction *= factor;
      int shift = 0;
      std::frexp(std::abs(fraction), &shift);
      fraction *= std::ldexp(1.0L, -shift);
      exponent += shift;
    }
  }
  for (Index i = 0; i < pivots.size(); ++i) {
    for (Index row = pivots[i].first_row(); const Index other : pivots[i]) {
      if (other != row++) fraction = -fraction;
    }
  }
  const Complex sign(fraction == 0.0L ? 0 : fraction / std::abs(fraction));
  result[0] = sign.real();
  result[1] = sign.imag();
  result[2] = static_cast<double>(logarithm);
  result[3] = static_cast<double>(fraction.real());
  result[4] = static_cast<double>(fraction.imag());
  result[5] = static_cast<double>(exponent);
}

double inspect_log_product(TileShapes diagonal, TileShapes /*pivots*/, TileShape result) {
  require_fit(result.size() == 6, "log_product", "a result of six elements");
  return static_cast<double>(total_rows(diagonal));
}

TILEYARD_GENERIC_KERNEL(
    log_product, .parameters = "diagonal, pivots, result",
    .summary = "A determinant's complex sign, log magnitude, complex fraction and exponent.",
    .inspect = inspector<inspect_log_product>);

}  // namespace
}  // namespace tileyard
