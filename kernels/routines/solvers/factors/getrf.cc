#include "kernels/routines/solvers/factors/getrf.h"

#include <optional>

#include "kernels/routines/look_ahead.h"
#include "kernels/routines/paging_order.h"
#include "kernels/routines/solvers/factors/permutation.h"
#include "kernels/routines/solvers/factors/row_exchange.h"
#include "kernels/routines/solvers/factors/tournament.h"
#include "kernels/tile/dense/handles.h"

namespace tileyard {
namespace {

// The next panel goes first, and then the short tasks that other agents wait for.
constexpr Index kLookAhead = 2;
constexpr Index kRowOfU = 1;

Array create_pivots(Flow& flow, const Array& a) {
  return flow.create({.rows = std::min(a.rows(), a.cols()),
                      .cols = 1,
                      .type = ElementType::int64,
                      .tile_height = a.tile_height(),
                      .dimensions = 1,
                      .name = "pivots"});
}

// U_kj = L_kk⁻¹ A_kj,  A_ij -= L_ik U_kj.
void update_columns(Flow& flow, const Array& a, const PagingOrder& order, Index k, Span columns,
                    Index priority) {
  const bool next = priority == kLookAhead, split = next && splits_urgent_tasks(a);
  flow.call_each({.j = columns, .priority = priority}, tile::lu_trsm, a(k, k), a(k, kJ), Side::left, split);
  for (const Span rows : order.bands({k + 1, a.tile_rows()})) {
    flow.call_each({.i = rows, .j = columns, .priority = next ? priority : 0}, tile::gemm, a(kI, k), a(k, kJ),
                   a(kI, kJ), -1.0, 1.0, Trans::n, Trans::n, split);
  }
}

// exchange_rows(k, columns, priority) comes before each update.
template <class FactorPanel, class ExchangeRows>
void eliminate_all(Flow& flow, const Array& a, const FactorPanel& factor_panel,
                   const ExchangeRows& exchange_rows) {
  const PagingOrder order(flow, a);
  const auto update = [&](Index k, Span columns, Index priority) {
    exchange_rows(k, columns, priority);
    update_columns(flow, a, order, k, columns, priority);
  };
  for (const Span block : order.whole_cols({0, a.tile_cols()})) {
    eliminate(std::min(a.tile_rows(), a.tile_cols()), block, factor_panel,
              [&](Index k, Span columns, bool urgent) {
                if (urgent) return update(k, columns, kLookAhead);
                for_each_part(flow, columns, [&](Span part) { update(k, part, kRowOfU); });
              });
  }
}

}  // namespace

// Partial pivoting needs a whole tile column on one agent, and there its rows are exchanged in place.
ArraySpec spec_for_lu(ArraySpec spec, Pivoting pivoting) {
  if (spec.distribution != Distribution::block_cyclic || holds_tournament(pivoting, spec.rows)) return spec;
  spec.distribution = Distribution::column_cyclic;
  spec.grid_rows = spec.grid_cols = 0;
  return spec;
}

// Right-looking. Step k:  P_k A_:k = L_:k U_kk,  A_:j = P_k A_:j for j > k, and then the update.
// The columns of L take all later interchanges at the end.
Array lu_in_place(Flow& flow, const Array& a, Pivoting pivoting, ZeroPivot zero) {
  Array pivots = create_pivots(flow, a);
  const Index panels = pivots.tile_rows(), rows = a.tile_rows();
  RowExchange exchange(flow, a, pivots);
  std::optional<Tournament> tournament;
  if (holds_tournament(pivoting, a.rows()) && panels > 0 && rows > Tournament::kEntrants)
    tournament.emplace(flow, a);
  const auto factor_panel = [&](Index k) {
    const CallOptions urgent{.priority = kLookAhead};
    if (!tournament || rows - k <= Tournament::kEntrants) {
      flow.call(urgent, tile::getrf, a(Span{k, rows}, k), pivots(k, 0), true, zero);
      return exchange.plan(k, kLookAhead);
    }
    const ty_tile_range factors = tournament->play(k, pivots(k, 0), zero, kLookAhead);
    RowExchange::Plan plan = exchange.plan(k, kLookAhead);
    exchange.apply(plan, {k, k + 1}, kLookAhead, a.width(k) < a.height(k));
    flow.call(urgent, tile::multipliers, factors, a(k, k), true);
    flow.call_each({.i = {k + 1, rows}, .priority = kLookAhead}, tile::multipliers, factors, a(kI, k), false,
                   splits_urgent_tasks(a));
    return plan;
  };
  std::vector<RowExchange::Plan> plans;
  eliminate_all(
      flow, a, [&](Index k) { plans.push_back(factor_panel(k)); },
      [&](Index k, Span columns, Index priority) { exchange.apply(plans[k], columns, priority); });
  plans.clear();
  permute_multipliers(flow, pivots, a);
  return pivots;
}

// Step k:  A_kk = L_kk U_kk,  L_ik = A_ik U_kk⁻¹,  and then the update.
Array unpivoted_lu_in_place(Flow& flow, const Array& a) {
  Array pivots = create_pivots(flow, a);
  const auto factor_panel = [&](Index k) {
    flow.call({.priority = kLookAhead}, tile::getrf, a(k, k), pivots(k, 0), false, ZeroPivot::fail);
    flow.call_each({.i = {k + 1, a.tile_rows()}, .priority = kLookAhead}, tile::lu_trsm, a(k, k), a(kI, k),
                   Side::right, splits_urgent_tasks(a));
  };
  eliminate_all(flow, a, factor_panel, [](Index /*k*/, Span /*columns*/, Index /*priority*/) {});
  return pivots;
}

}  // namespace tileyard
