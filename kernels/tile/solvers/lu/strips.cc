// Between a tile and the same rows of an array with narrower tiles, which holds some of the matrix's columns.
#include <tileyard/kernel.h>

#include <algorithm>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

// Each tile column of the matrix has `count` strips in a row. Columns beyond the tile's become zero.
template <class T>
void cut_strip(Tile<const T> a, OutTile<T> strip, Index count) {
  const Index first = std::min(strip.first_col() % (count * strip.cols()), a.cols());
  const Index width = std::min(strip.cols(), a.cols() - first);
  std::fill(std::copy_n(a.column(first), width * a.rows(), strip.data()), strip.end(), T(0));
}

template <class T>
void paste_strip(Tile<const T> strip, Tile<T> a, Index count) {
  const Index first = std::min(strip.first_col() % (count * strip.cols()), a.cols());
  std::copy_n(strip.data(), std::min(strip.cols(), a.cols() - first) * a.rows(), a.column(first));
}

double inspect_strip(TileShape from, TileShape to, Index count) {
  require_fit(from.rows() == to.rows() && count > 0 && count <= INT32_MAX, "a strip", "the rows of its tile");
  return 0;
}

TILEYARD_GENERIC_KERNEL(cut_strip, .parameters = "A, strip, count",
                        .summary = "Copies one of `count` strips of columns out of a tile.",
                        .inspect = inspector<inspect_strip>);
TILEYARD_GENERIC_KERNEL(paste_strip, .parameters = "strip, A, count", .summary = "Copies it back.",
                        .inspect = inspector<inspect_strip>);

}  // namespace
}  // namespace tileyard
