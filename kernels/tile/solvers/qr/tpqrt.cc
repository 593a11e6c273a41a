// The QR factorisation of a triangle stacked on a tile, and the product with its Q. The lower tile comes
// first, so that a task runs where that tile lives.
#include <tileyard/kernel.h>

#include <algorithm>
#include <vector>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/qr/stacked_reflectors.h"

namespace tileyard {
namespace {

// LAPACK factors each block of reflectors with level-2 BLAS. Recursion on halves leaves that to narrow
// strips:
//   H₁ from the left half,  H₂ from H₁ᴴ times the right half,  T₁₂ = -T₁ (V₁ᴴ V₂) T₂.
template <class T>
void factor_block(Block<T> r, Block<T> a, Block<T> t) {
  constexpr Index kStripWidth = 8;
  if (a.cols <= kStripWidth) return lapack::tpqrt<T>(r, a, t);
  const Index n1 = (a.cols / 2 + kStripWidth - 1) / kStripWidth * kStripWidth, n2 = a.cols - n1;
  const Block<T> v1 = a.part(0, 0, a.rows, n1), v2 = a.part(0, n1, a.rows, n2);
  const Block<T> t1 = t.part(0, 0, n1, n1), t2 = t.part(n1, n1, n2, n2), t12 = t.part(0, n1, n1, n2);
  factor_block(r.part(0, 0, n1, n1), v1, t1);
  reflect_stacked<T>(true, v1, t1, r.part(0, n1, n1, n2), v2, t12);
  factor_block(r.part(n1, n1, n2, n2), v2, t2);
  blas::thin_gemm<T>(Trans::c, 1, v1, v2, 0, t12);
  blas::trmm<T>(Side::left, Uplo::upper, Trans::n, Diag::nonunit, -1, t1, t12);
  blas::trmm<T>(Side::right, Uplo::upper, Trans::n, Diag::nonunit, 1, t2, t12);
}

// Of a tile, or of its upper triangle, in the columns before `end`.
template <class T>
Index rows_reached(Block<T> a, Index end, bool triangular) {
  return triangular ? std::min(a.rows, end) : a.rows;
}

// A copy of some columns of an upper triangle, from `first` on. The tile has other reflectors below it.
template <class T>
Block<T> zero_below(Block<const T> columns, Index first, std::vector<T>& room) {
  room.assign(columns.rows * columns.cols, T(0));
  const Block<T> copy(room.data(), columns.rows, columns.cols, columns.rows);
  for (Index j = 0; j < copy.cols; ++j)
    std::copy_n(columns.column(j), std::min(first + j + 1, copy.rows), copy.column(j));
  return copy;
}

template <class T>
void tpqrt(Task task, Tile<T> a, Tile<T> r, Tile<T> t, bool triangular, bool split) {
  const Block<T> top = r, bottom = a;
  std::vector<T> dense;
  for (Index j = 0; j < a.cols(); j += t.rows()) {
    const Index width = std::min(t.rows(), a.cols() - j);
    const Block<T> stored = bottom.part(0, j, rows_reached(bottom, j + width, triangular), width);
    const Block<T> v = triangular ? zero_below(Block<const T>(stored), j, dense) : stored;
    const Block<T> factors = Block<T>(t).part(0, j, width, width);
    factor_block(top.part(j, j, width, width), v, factors);
    for (Index c = 0; triangular && c < width; ++c)
      std::copy_n(v.column(c), std::min(j + c + 1, v.rows), stored.column(c));
    for_columns(task, split, a.cols() - j - width, 4 * v.rows * width, [&](Index first, Index count) {
      reflect_stacked<T>(true, v, factors, top.part(j, j + width + first, width, count),
                         bottom.part(0, j + width + first, v.rows, count));
    });
  }
}

template <class T>
void tpmqrt(Task task, Tile<const T> v, Tile<const T> t, Tile<T> c, Tile<T> top, bool adjoint,
            bool triangular, bool split) {
  const Index size = std::min(t.rows(), v.cols()), blocks = (v.cols() + size - 1) / size;
  for_columns(task, split, c.cols(), 4 * v.size(), [&](Index first, Index count) {
    std::vector<T> dense;
    for (Index step = 0; step < blocks; ++step) {
      const Index j = (adjoint ? step : blocks - 1 - step) * size, width = std::min(size, v.cols() - j);
      const Block<const T> stored =
          Block<const T>(v).part(0, j, rows_reached<const T>(v, j + width, triangular), width);
      reflect_stacked<T>(adjoint, triangular ? zero_below(stored, j, dense) : stored,
                         Block<const T>(t).part(0, j, width, width),
                         Block<T>(top).part(j, first, width, count),
                         Block<T>(c).part(0, first, stored.rows, count));
    }
  });
}

double inspect_tpqrt(TileShape a, TileShape r, TileShape t, bool triangular) {
  const Index n = a.cols();
  require_fit(r.cols() == n && r.rows() >= n && t.cols() >= n, "tpqrt",
              "an R and a T as wide as A, and an R at least as high as it is wide");
  return flops(a, triangular ? 2 * volume(std::min(a.rows(), n), n, n) / 3 : 2 * volume(a.rows(), n, n));
}

double inspect_tpmqrt(TileShape v, TileShape t, TileShape c, TileShape top, bool /*adjoint*/,
                      bool triangular) {
  const Index k = v.cols();
  require_fit(
      t.cols() >= k && c.rows() == v.rows() && top.cols() == c.cols() && top.rows() >= k, "tpmqrt",
      "a C as high as V and as wide as the top, and a row of the top and a column of T for each reflector");
  return flops(c, volume(triangular ? 2 * std::min(v.rows(), k) : 4 * v.rows(), c.cols(), k));
}

TILEYARD_GENERIC_KERNEL(tpqrt, .parameters = "A, R, T, triangular=false, split=false",
                        .summary = "Eliminates A, or only its upper triangle, against the triangle in R.",
                        .inspect = inspector<inspect_tpqrt>);
TILEYARD_GENERIC_KERNEL(tpmqrt, .parameters = "V, T, C, top, adjoint=false, triangular=false, split=false",
                        .summary = "Multiplies the top stacked on C by the Q of tpqrt, or by Q^H.",
                        .inspect = inspector<inspect_tpmqrt>);

}  // namespace
}  // namespace tileyard
