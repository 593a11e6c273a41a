// Solves and products with a diagonal tile of a compressed factor, panel by panel.
#pragma once

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/low_rank/packed_tile.h"

namespace tileyard::low_rank {

// Calls visit(triangle, below, first) for each panel, from the left or from the right.
template <class T, class Visit>
void for_each_panel(const PackedTile<T>& l, bool forwards, const Visit& visit) {
  if (l.form() != Form::triangle)
    throw invalid_input("the tile is not a diagonal one of a compressed factor");
  const Index panels = (l.cols() + kPanel - 1) / kPanel;
  for (Index step = 0; step < panels; ++step) {
    const Index first = (forwards ? step : panels - 1 - step) * kPanel;
    const Block<const T> panel = l.panel(first);
    visit(panel.part(0, 0, panel.cols, panel.cols),
          panel.part(panel.cols, 0, panel.rows - panel.cols, panel.cols), first);
  }
}

// X = op(L)⁻¹ X.
template <class T>
void solve_left(const PackedTile<T>& l, Trans trans, Block<T> x) {
  for_each_panel(l, trans == Trans::n, [&](Block<const T> triangle, Block<const T> below, Index first) {
    const Block<T> own = x.part(first, 0, triangle.rows, x.cols);
    const Block<T> rest = x.part(first + triangle.rows, 0, below.rows, x.cols);
    if (trans != Trans::n && below.rows > 0) blas::gemm<T>(trans, Trans::n, -1, below, rest, 1, own);
    blas::trsm<T>(Side::left, Uplo::lower, trans, Diag::nonunit, 1, triangle, own);
    if (trans == Trans::n) blas::gemm<T>(trans, Trans::n, -1, below, own, 1, rest);
  });
}

// X = X L⁻ᵀ.
template <class T>
void solve_right(const PackedTile<T>& l, Block<T> x) {
  for_each_panel(l, true, [&](Block<const T> triangle, Block<const T> below, Index first) {
    const Block<T> own = columns(x, first, triangle.cols);
    blas::trsm<T>(Side::right, Uplo::lower, Trans::t, Diag::nonunit, 1, triangle, own);
    blas::gemm<T>(Trans::n, Trans::t, -1, own, below, 1, columns(x, first + triangle.cols, below.rows));
  });
}

}  // namespace tileyard::low_rank
