#include "kernels/routines/basics/reduce.h"

#include <limits>

#include "kernels/routines/basics/conform.h"

namespace tileyard {
namespace {

constinit const Kernel fold("fold");

}  // namespace

double reduce(Flow& flow, const Array& a, Fold how, double assumed,
              const std::function<void(const Loop& loop, RunningTiles out)>& measure, bool lower_only) {
  if (a.rows() == 0 || a.cols() == 0) return how == Fold::min ? std::numeric_limits<double>::infinity() : 0;
  // Each column folds into its first tile, and the columns then fold into the total.
  const Array parts = per_tile(flow, a, ElementType::float64, 1, 1);
  const Array total = flow.create({.rows = 1, .cols = 1, .distribution = Distribution::single});
  Loop loop = stored_tiles(a);
  if (lower_only) loop.least_gap = 0;
  measure(loop, parts(kI, kJ));
  for (Index j = 0; j < a.tile_cols(); ++j) {
    Span rows = stored_rows(a, j);
    if (lower_only) rows.begin = std::max(rows.begin, j);
    if (rows.begin >= rows.end) continue;
    for_each_part({rows.begin + 1, rows.end},
                  [&](Span part) { flow.call(fold, parts(part, j), parts(rows.begin, j), how, false); });
    flow.call(fold, parts(rows.begin, j), total(0, 0), how, j == 0);
  }
  return flow.read(total, 0, 0, assumed);
}

}  // namespace tileyard
