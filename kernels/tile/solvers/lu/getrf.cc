// The LU factorisation of a panel, which is a column of tiles.
#include <tileyard/kernel.h>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/lu/panel.h"

namespace tileyard {
namespace {

template <class T>
void getrf(Task task, Tiles<T> a, Tile<Index> pivots, bool pivot, ZeroPivot zero) {
  const Tile<T> top = a[0];
  const Index count = pivots.size();
  Panel<T> panel(task, blocks_of(a), pivots.data(), pivot);
  panel.factor(0, count);
  if (count < top.cols()) panel.update(0, count, top.cols());
  for (Index& row : pivots) row += top.first_row();
  treat_zero_pivots<T>(top, count, zero, top.array().name, top.first_col(), pivot);
}

double inspect_getrf(TileShapes a, TileShape pivots) {
  require_fit(a.size() > 0 && a.tile_cols() == 1, "getrf", "one column of tiles");
  const Index m = total_rows(a), n = a[0].cols(), k = std::min(m, n);
  require_fit(pivots.size() == k && a[0].rows() >= k, "getrf",
              "square tiles, and one pivot for each element of the panel's diagonal");
  return flops(a[0], volume(std::max(m, n), k, k) - volume(k, k, k) / 3);
}

// The diagonal tile of a matrix that is not square may be oblong, so this takes its leading square.
template <class T>
void lu_trsm(Task task, Tile<const T> lu, Tile<T> b, Side side, bool split) {
  const bool left = side == Side::left;
  const Index k = left ? b.rows() : b.cols();
  const Uplo uplo = left ? Uplo::lower : Uplo::upper;
  const Diag diag = left ? Diag::unit : Diag::nonunit;
  const Block<const T> triangle = Block<const T>(lu).part(0, 0, k, k);
  if (split) return shared::trsm<T>(task, side, uplo, Trans::n, diag, 1, triangle, b);
  blas::trsm<T>(side, uplo, Trans::n, diag, 1, triangle, b);
}

double inspect_lu_trsm(TileShape lu, TileShape b, Side side) {
  const Index k = side == Side::left ? b.rows() : b.cols();
  require_fit(k == std::min(lu.rows(), lu.cols()), "lu_trsm", "a B that matches the diagonal of LU");
  return flops(b, volume(b.rows(), b.cols(), k));
}

TILEYARD_GENERIC_KERNEL(getrf, .parameters = "A, pivots, pivot=true, zero=fail",
                        .summary = "LU of a column of tiles. The pivots are rows of the whole array, from 0.",
                        .inspect = inspector<inspect_getrf>);
TILEYARD_GENERIC_KERNEL(lu_trsm, .parameters = "LU, B, side=left, split=false",
                        .summary = "B = inverse(L) B, or on the right B = B inverse(U).",
                        .inspect = inspector<inspect_lu_trsm>);

}  // namespace
}  // namespace tileyard
