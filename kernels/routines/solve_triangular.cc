#include "kernels/routines/solve_triangular.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/routines/operand.h"
#include "kernels/tile/dense/handles.h"

namespace tileyard {

// Substitution, forwards or backwards. With T = op(A), step k on the left:  X_k = T_kk⁻¹ B_k,  B_i -= T_ik
// X_k; and on the right:  X_k = B_k T_kk⁻¹,  B_i -= X_k T_ki.
void solve_triangular_in_place(Flow& flow, const Array& a, const Array& b, Uplo uplo, Trans trans, Diag diag,
                               Side side) {
  const bool left = side == Side::left;
  const Index size = left ? b.tile_height() : b.tile_width();
  const TiledOperand t(flow, a, trans, b.type(), size, size);
  const bool lower = (uplo == Uplo::lower) == (trans == Trans::n);
  const Index n = t.tile_cols();
  const Index others = left ? b.tile_cols() : b.tile_rows();
  const auto in_order = [&](Index step) { return lower == left ? step : n - 1 - step; };
  for (Index step = 0; step < n && others > 0; ++step) {
    const Index k = in_order(step);
    const TiledOperand::Part pivot = t(k, k);
    const Uplo triangle = lower == (pivot.trans == Trans::n) ? Uplo::lower : Uplo::upper;
    for (Index j = 0; j < others; ++j) {
      flow.call(t.options(k, k, b, 2), tile::trsm, pivot.tile, left ? b(k, j) : b(j, k), side, triangle,
                pivot.trans, diag);
    }
    for (Index later = step + 1; later < n; ++later) {
      const Index i = in_order(later);
      const auto [row, col] = left ? std::pair(i, k) : std::pair(k, i);
      if (t.is_zero(row, col)) continue;
      const TiledOperand::Part part = t(row, col);
      const CallOptions options = t.options(row, col, b, later == step + 1 ? 1 : 0);
      for (Index j = 0; j < others; ++j) {
        if (left) {
          flow.call(options, tile::gemm, part.tile, b(k, j), b(i, j), -1.0, 1.0, part.trans);
        } else {
          flow.call(options, tile::gemm, b(j, k), part.tile, b(j, i), -1.0, 1.0, Trans::n, part.trans);
        }
      }
    }
  }
}

Array copy_right_hand_side(Flow& flow, const Array& a, const Array& b) {
  ArraySpec spec = b.spec();
  spec.type = floating(promote(a.type(), b.type()));
  spec.structure = Structure::full;
  spec.tile_height = spec.tile_width = square_tiled(a).tile_height;
  if (spec.distribution == Distribution::replicated && a.distribution() != Distribution::replicated) {
    spec.distribution = Distribution::block_cyclic;
    spec.grid_rows = spec.grid_cols = 0;
  }
  return copy_as(flow, b, spec);
}

}  // namespace tileyard
