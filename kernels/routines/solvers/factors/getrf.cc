#include "kernels/routines/solvers/factors/getrf.h"

#include "kernels/routines/solvers/factors/row_exchange.h"
#include "kernels/tile/dense/handles.h"

namespace tileyard {
namespace {

// The next panel goes first, and then the short tasks that other agents wait for.
constexpr CallOptions kLookAhead{.priority = 2};
constexpr CallOptions kRowOfU{.priority = 1};

Array create_pivots(Flow& flow, const Array& a) {
  return flow.create({.rows = std::min(a.rows(), a.cols()),
                      .cols = 1,
                      .type = ElementType::int64,
                      .tile_height = a.tile_height(),
                      .dimensions = 1,
                      .name = "pivots"});
}

// A column takes more updates the further right it lies. So of q agents in a row of the grid, the owner of
// the last column has the most work, and the owner of the column q - 1 before it the least, unless that last
// one is narrow. The one passes every 2q-th of its updates to the other. The grid decides only places here.
CallOptions trailing(const Array& a, Index i, Index j, Index k) {
  const Index q = a.info().grid_cols;
  const bool passed = j + 1 == a.tile_cols() && q > 1 && j >= q && 4 * a.width(j) > 3 * a.tile_width() &&
                      (i + k) % (2 * q) == 0;
  return passed ? CallOptions{.place = a(i, j + 1 - q)} : CallOptions{};
}

void update_column(Flow& flow, const Array& a, Index k, Index j) {
  const bool next = j == k + 1;
  flow.call(next ? kLookAhead : kRowOfU, tile::lu_trsm, a(k, k), a(k, j), Side::left);
  for (Index i = k + 1; i < a.tile_rows(); ++i) {
    flow.call(next ? kLookAhead : trailing(a, i, j, k), tile::gemm, a(i, k), a(k, j), a(i, j), -1.0, 1.0);
  }
}

// Panel k + 1 enters the flow as soon as its column is up to date, so that it is inside any window.
template <class FactorPanel, class Swap>
void eliminate(Flow& flow, const Array& a, Index panels, const FactorPanel& factor_panel, const Swap& swap) {
  if (panels > 0) factor_panel(0);
  for (Index k = 0; k < panels; ++k) {
    for (Index j = k + 1; j < a.tile_cols(); ++j) {
      swap(k, j);
      update_column(flow, a, k, j);
      if (j == k + 1 && j < panels) factor_panel(j);
    }
  }
}

}  // namespace

ArraySpec spec_for_lu(ArraySpec spec) {
  if (spec.distribution != Distribution::block_cyclic) return spec;
  spec.distribution = kLuDistribution;
  spec.grid_rows = spec.grid_cols = 0;
  return spec;
}

// Right-looking. Step k:  P_k A_:k = L_:k U_kk,  A_:j = P_k A_:j,  U_kj = L_kk⁻¹ A_kj,  A_ij -= L_ik U_kj.
// The panel is one task, so its pivots are those of partial pivoting over the whole column. The columns of L
// take all later interchanges at the end, in one pass each.
Array lu_in_place(Flow& flow, const Array& a, ZeroPivot zero) {
  Array pivots = create_pivots(flow, a);
  const Index panels = pivots.tile_rows();
  RowExchange exchange(flow, a, pivots);
  eliminate(
      flow, a, panels,
      [&](Index k) {
        flow.call(kLookAhead, tile::getrf, a(Span{k, a.tile_rows()}, k), pivots(k, 0), true, zero);
        exchange.plan(kLookAhead, k);
      },
      [&](Index k, Index j) { exchange.apply(j == k + 1 ? kLookAhead : kRowOfU, k, j); });
  for (Index j = 0; j + 1 < panels; ++j) {
    flow.call(tile::laswp, pivots(Span{j + 1, panels}, 0), a(Span{j + 1, a.tile_rows()}, j));
  }
  return pivots;
}

// Step k:  A_kk = L_kk U_kk,  L_ik = A_ik U_kk⁻¹,  U_kj = L_kk⁻¹ A_kj,  A_ij -= L_ik U_kj.
Array unpivoted_lu_in_place(Flow& flow, const Array& a) {
  Array pivots = create_pivots(flow, a);
  eliminate(
      flow, a, pivots.tile_rows(),
      [&](Index k) {
        flow.call(kLookAhead, tile::getrf, a(k, k), pivots(k, 0), false, ZeroPivot::fail);
        for (Index i = k + 1; i < a.tile_rows(); ++i) {
          flow.call(kLookAhead, tile::lu_trsm, a(k, k), a(i, k), Side::right);
        }
      },
      [](Index /*k*/, Index /*j*/) {});
  return pivots;
}

}  // namespace tileyard
