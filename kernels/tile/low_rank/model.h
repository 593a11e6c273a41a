// What the kernels that evaluate a covariance check of its arguments.
#pragma once

#include <cmath>

#include "kernels/tile/generators/covariances.h"
#include "kernels/tile/generators/matern.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard::low_rank {

// Returns the flops of the distances.
inline double inspect_model(TileShape x, TileShape y, TileShape lengths, TileShape table, Metric metric,
                            std::string_view /*formula*/, Covariance kernel, double nu) {
  require_fit(x.cols() == y.cols() && (lengths.size() == 1 || lengths.size() == x.cols()));
  require_fit(metric == Metric::euclidean || x.cols() == 2);
  require_fit(kernel != Covariance::matern || matern::has_closed_form(nu) ||
              table.size() == matern::kTableSize);
  return 3 * volume(x.rows(), y.rows(), x.cols());
}

inline void require_finite_covariances(double norm) {
  if (!std::isfinite(norm))
    throw invalid_input(
        "the kernel is NaN, infinite or too large for some pairs of points, so it cannot be compressed");
}

}  // namespace tileyard::low_rank
