#include "kernels/routines/solve_triangular.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/look_ahead.h"
#include "kernels/routines/operand.h"
#include "kernels/routines/paging_order.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/numbers/promotion.h"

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
  Span others{0, left ? b.tile_cols() : b.tile_rows()};
  if (n == 0 || others.end == 0) return;
  const bool forwards = lower == left, split = splits_urgent_tasks(b);
  const auto in_order = [&](Running step) { return forwards ? step : n - 1 - step; };
  const auto block = [&](Running k) { return left ? b(k, kI) : b(kI, k); };
  const auto solve = [&](Index step) {
    const Index k = in_order(step).start;
    const TiledOperand::Part pivot = t(k, k);
    const Uplo triangle = lower == (pivot.trans == Trans::n) ? Uplo::lower : Uplo::upper;
    flow.call_each({.i = others, .priority = 2, .place = t.place(pivot.tile, b)}, tile::trsm, pivot.tile,
                   block(k), side, triangle, pivot.trans, diag, 1.0, split);
  };
  const auto update = [&](Index step, Span later, bool urgent) {
    if (step + 1 == n) return;
    const Index k = in_order(step).start, next = in_order(step + 1).start;
    if (left ? t.is_zero(next, k) : t.is_zero(k, next)) return;
    const Running i = in_order(kJ);
    const auto [tiles, op] = left ? t(i, k, next, k) : t(k, i, k, next);
    const Loop loop{.i = others, .j = later, .priority = urgent ? 1 : 0, .place = t.place(tiles, b)};
    flow.call_each(loop, tile::gemm, left ? tiles : block(k), left ? block(k) : tiles, block(i), -1.0, 1.0,
                   left ? op : Trans::n, left ? Trans::n : op, split && urgent);
  };
  const PagingOrder order(flow, b);
  for (const Span part : left ? order.block_cols(others) : order.block_rows(others)) {
    others = part;
    for (const Span steps : left ? order.block_rows({0, n}) : order.block_cols({0, n}))
      eliminate(n, steps, solve, update);
  }
}

Array copy_right_hand_side(Flow& flow, const Array& a, const Array& b) {
  ArraySpec spec = b.spec();
  spec.type = floating(a.type(), b.type());
  spec.structure = Structure::full;
  spec.tile_height = spec.tile_width = square_tiled(a).tile_height;
  if (spec.distribution == Distribution::replicated && a.distribution() != Distribution::replicated) {
    spec.distribution = Distribution::block_cyclic;
    spec.grid_rows = spec.grid_cols = 0;
  }
  return copy_as(flow, b, spec);
}

}  // namespace tileyard
