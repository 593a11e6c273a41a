#include "kernels/routines/solvers/factors/row_exchange.h"

#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {
namespace {

// What passes through `read` is recorded, so a job that resumes on another grid keeps its scratch as it was.
Index recorded(Flow& flow, Index number) {
  const Array cell =
      flow.create({.rows = 1, .cols = 1, .type = ElementType::int64, .name = "the grid's rows"});
  flow.call({.priority = std::numeric_limits<Index>::max()}, tile::laset, cell(0, 0), number, number);
  return flow.read(cell, 0, 0, number);
}

}  // namespace

// The grid decides only which scratch tile a row travels in, never the number or the order of the tasks.
RowExchange::RowExchange(Flow& flow, Array a, Array pivots)
    : flow_(flow), a_(std::move(a)), pivots_(std::move(pivots)) {
  const Distribution distribution = a_.distribution();
  if (distribution == Distribution::column_cyclic || distribution == Distribution::single) return;
  if (a_.tile_rows() < 2 || a_.tile_cols() < 2) return;

  ArraySpec spec = a_.spec();
  spec.rows = std::min(recorded(flow, spec.grid_rows), a_.tile_rows()) * a_.tile_height();
  leaving_ = flow.create(spec);
  arriving_ = flow.create(spec);

  // One tile on the diagonal would do for each panel, but an array has no such structure.
  spec.type = ElementType::int64;
  spec.tile_width = 3;
  spec.cols = 3 * pivots_.tile_rows();
  moves_ = flow.create(spec);
}

void RowExchange::plan(const CallOptions& options, Index k) {
  if (!moves_.empty())
    flow_.call(options, tile::plan_moves, pivots_(k, 0), moves_(k % moves_.tile_rows(), k));
}

void RowExchange::apply(const CallOptions& options, Index k, Index j) {
  if (moves_.empty() || k + 1 == a_.tile_rows()) {
    flow_.call(options, tile::laswp, pivots_(k, 0), a_(Span{k, a_.tile_rows()}, j));
    return;
  }
  const Index groups = arriving_.tile_rows();
  const ty_tile_range moves = moves_(k % groups, k), leaving = leaving_(k % groups, j);
  flow_.call(options, tile::pack_rows, moves, a_(k, j), leaving);
  for (Index i = k + 1; i < a_.tile_rows(); ++i) {
    flow_.call(options, tile::exchange_rows, moves, leaving, a_(i, j), arriving_(i % groups, j));
  }
  flow_.call(options, tile::unpack_rows, moves, arriving_(all_rows(arriving_), j), a_(k, j));
}

}  // namespace tileyard
