#include "kernels/routines/solvers/factors/row_exchange.h"

#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {

RowExchange::Plan RowExchange::plan(Index k, Index priority) {
  const Index count = flow_.remember(std::min<Index>(a_.info().grid_rows, a_.tile_rows()));
  if (count <= 1 || k + 1 == a_.tile_rows()) return {k};
  if (latest_.moves.empty() || latest_.moves.tile_rows() != count) {
    ArraySpec spec = a_.spec();
    spec.rows = count * a_.tile_height();
    spec.dimensions = 2;
    latest_.leaving = flow_.create(spec);
    latest_.arriving = flow_.create(spec);
    // One tile on the diagonal would do for each panel, but an array has no such structure.
    spec.type = ElementType::int64;
    spec.tile_width = 3;
    spec.cols = 3 * pivots_.tile_rows();
    latest_.moves = flow_.create(spec);
  }
  latest_.k = k;
  flow_.call({.priority = priority}, tile::plan_moves, pivots_(k, 0), latest_.moves(k % count, k));
  return latest_;
}

// Group g has the tile rows k + g, k + g + groups and so on, which share a row of agents. The rows that the
// groups give up meet in a binomial tree.
void RowExchange::apply(const Plan& plan, Span columns, Index priority, bool upwards) {
  const Index k = plan.k, rows = a_.tile_rows();
  const Loop each{.j = columns, .priority = priority};
  if (plan.moves.empty()) return flow_.call_each(each, tile::laswp, pivots_(k, 0), a_(Span{k, rows}, kJ));
  const Index groups = plan.moves.tile_rows(), used = std::min(groups, rows - k);
  const ty_tile_range moves = plan.moves(k % groups, k);
  const RunningTiles leaving = plan.leaving(k % groups, kJ);
  const auto arriving = [&](Index g) { return plan.arriving((k + g) % groups, kJ); };
  flow_.call_each(each, tile::pack_rows, moves, a_(k, kJ), leaving);
  for (Index g = 0; g < used; ++g) {
    Loop group = each;
    group.i = {g == 0 ? 1 : 0, (rows - 1 - k - g) / groups + 1};
    flow_.call_each(group, tile::exchange_rows, moves, leaving, a_(k + g + groups * kI, kJ), arriving(g));
  }
  if (!upwards) return;
  for (Index distance = 1; distance < used; distance *= 2) {
    for (Index g = distance; g < used; g += 2 * distance)
      flow_.call_each(each, tile::gather_rows, moves, arriving(g), arriving(g - distance), k, groups, g,
                      distance);
  }
  flow_.call_each(each, tile::unpack_rows, moves, arriving(0), a_(k, kJ));
}

}  // namespace tileyard
