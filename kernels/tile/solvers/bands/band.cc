// Into the band of band_shape.h, and out of it.
#include <tileyard/kernel.h>

#include "kernels/tile/solvers/bands/band_columns.h"

namespace tileyard {
namespace {

// The square of X, or of its adjoint, that begins at (from, from) goes to (row, col), as far as it lies in
// the band.
template <class T>
void put_in_band(Tile<const T> x, Tile<T> band, Index from, Index row, Index col, bool adjoint, Index order,
                 Index width, Index group, bool general) {
  const BandShape shape{order, width, group, general};
  const Index rows = std::min({width, order - row, x.rows() - from}),
              cols = std::min({width, order - col, x.cols() - from});
  for (Index j = 0; j < cols; ++j) {
    for (Index i = std::max<Index>(col + j - row, 0); i < rows && row + i - (col + j) <= width; ++i) {
      const T element = adjoint ? conjugate(x(from + j, from + i)) : x(from + i, from + j);
      const bool real = !general && row + i == col + j;
      *band_block(shape, band, row + i, col + j, 1, 1).data = real ? T(std::real(element)) : element;
    }
  }
}

// Each column of `lines` takes an element of the diagonal and the one below it. Only the very first of a
// general band can be complex, and turn_first_row makes up for that.
template <class T>
void band_lines(Tiles<const T> band, OutTile<double> lines, Index width, Index group, bool general) {
  const BandShape shape{lines.array().cols, width, group, general};
  for (Index k = 0; k < lines.cols(); ++k) {
    const Index j = lines.first_col() + k;
    const T* column =
        band_block(shape, band[(j - first_column(shape, band[0])) / shape.chunk()], j, j, 2, 1).data;
    lines(0, k) = general && j == 0 ? std::abs(column[0]) : std::real(column[0]);
    lines(1, k) = j + 1 < shape.order ? std::real(column[1]) : 0;
  }
}

template <class T>
void turn_first_row(Tile<const T> band, Tile<T> z, Index width) {
  const T first = band(width, 0);
  if (first == T(0)) return;
  const auto wide =
      static_cast<std::conditional_t<is_complex(type_of<T>), std::complex<long double>, long double>>(first);
  const auto phase = static_cast<T>(wide / std::abs(wide));
  for (Index j = 0; j < z.cols(); ++j) z(0, j) *= phase;
}

double inspect_put(TileShape x, TileShape band, Index from, Index row, Index col, bool adjoint, Index order,
                   Index width, Index group, bool general) {
  const BandShape shape{order, width, group, general};
  require_band_tile(shape, band);
  const Index within = col - first_column(shape, band);
  require_fit(from >= 0 && col >= 0 && row >= col && row <= col + width && within >= 0 &&
              within <= shape.chunk() - width && (!adjoint || x.rows() == x.cols()));
  return 0;
}
double inspect_lines(TileShapes band, TileShape lines, Index width, Index group, bool general) {
  const BandShape shape{lines.array().cols, width, group, general};
  require_fit(band.size() > 0 && band.tile_cols() == 1 && lines.rows() == 2);
  for (Index k = 0; k < band.size(); ++k) require_band_tile(shape, band[k]);
  const Index within = lines.first_col() - first_column(shape, band[0]);
  require_fit(within >= 0 && within + lines.cols() <= band.size() * shape.chunk());
  return 0;
}
double inspect_turn(TileShape band, TileShape /*z*/, Index width) {
  require_fit(width >= 0 && width < band.rows());
  return 0;
}

TILEYARD_GENERIC_KERNEL(put_in_band,
                        .parameters = "X, band, from, row, col, adjoint, order, width, group, general",
                        .summary = "Copies a square of a tile into a band.",
                        .inspect = inspector<inspect_put>);
TILEYARD_GENERIC_KERNEL(band_lines, .parameters = "band, lines, width, group, general",
                        .summary = "The diagonal of a band, and the one below it.",
                        .inspect = inspector<inspect_lines>);
TILEYARD_GENERIC_KERNEL(turn_first_row, .parameters = "band, Z, width",
                        .summary = "Multiplies the first row of Z by the phase of a general band's corner.",
                        .inspect = inspector<inspect_turn>);

}  // namespace
}  // namespace tileyard
