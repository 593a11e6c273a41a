// What products with a matrix need beside gemm, when their rounding errors matter.
#include <tileyard/kernel.h>

#include <vector>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/numbers/lanes.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

template <class T>
Block<const double> magnitudes_of(Block<const T> a, double scale, std::vector<double>& room) {
  room.resize(a.rows * a.cols);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) room[i + j * a.rows] = magnitude(a(i, j)) * scale;
  }
  return {room.data(), a.rows, a.cols, a.rows};
}

template <class T>
void magnitude_product(Tile<const T> given, Tile<const T> x, Tile<double> y, double scale, Trans trans) {
  constexpr Index kPanel = 64;
  const Dense<T> a(given);
  std::vector<double> a_room, x_room;
  const Block<const double> sizes = magnitudes_of<T>(x, scale, x_room);
  for (Index j = 0; j < given.cols(); j += kPanel) {
    const Index cols = std::min(kPanel, given.cols() - j);
    const Block<const double> panel = magnitudes_of(a.block().part(0, j, given.rows(), cols), scale, a_room);
    if (trans == Trans::n)
      blas::gemm<double>(Trans::n, Trans::n, 1, panel, sizes.part(j, 0, cols, x.cols()), 1, y);
    else
      blas::gemm<double>(Trans::t, Trans::n, 1, panel, sizes, 1, Block<double>(y).part(j, 0, cols, y.cols()));
  }
}

template <class T>
void hermitian_tile(Tile<const T> a, Tile<T> b) {
  for (Index j = 0; j < a.cols(); ++j) {
    b(j, j) = std::real(a(j, j));
    for (Index i = j + 1; i < a.rows(); ++i) b(j, i) = conjugate(b(i, j) = a(i, j));
  }
}

double inspect_product(TileShape a, TileShape x, TileShape y, double /*scale*/, Trans trans) {
  const Extent op(a, trans);
  require_fit(op.cols == x.rows() && op.rows == y.rows() && x.cols() == y.cols(), "magnitude_product",
              "the shapes of a product");
  return 2 * volume(op.rows, op.cols, x.cols());
}
double inspect_hermitian(TileShape a, TileShape b) {
  require_fit(a.rows() == a.cols(), "hermitian_tile", "square tiles");
  return same_shape(a, b);
}

TILEYARD_GENERIC_KERNEL(magnitude_product, .parameters = "A, X, Y, scale=1, trans=n",
                        .summary = "Y += |scale op(A)| |scale X|, for a float64 Y.",
                        .inspect = inspector<inspect_product>);
TILEYARD_GENERIC_KERNEL(hermitian_tile, .parameters = "A, B",
                        .summary = "B = the Hermitian matrix that has the lower triangle of A.",
                        .inspect = inspector<inspect_hermitian>);

}  // namespace
}  // namespace tileyard
