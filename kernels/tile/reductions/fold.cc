// The combining steps of reductions.
#include "kernels/tile/reductions/fold.h"

#include <tileyard/kernel.h>

#include <cmath>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

double combine(Fold how, double x, double y) {
  if (how == Fold::sum || std::isnan(x) || std::isnan(y)) return x + y;
  if (how == Fold::hypot) return std::hypot(x, y);
  return how == Fold::min ? std::min(x, y) : std::max(x, y);
}

void fold(Tiles<const double> parts, Tile<double> total, Fold how, bool first) {
  if (first) total[0] = how == Fold::min ? std::numeric_limits<double>::infinity() : 0;
  for (Index k = 0; k < parts.size(); ++k) total[0] = combine(how, total[0], parts[k][0]);
}

TILEYARD_KERNEL(fold, .parameters = "parts, total, how, first=true",
                .summary = "Folds the first element of each part into that of the total.");

}  // namespace
}  // namespace tileyard
