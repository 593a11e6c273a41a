// A Cholesky step for callers that have another way to go on when the matrix is not positive definite.
#include <tileyard/kernel.h>

#include <algorithm>
#include <limits>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class T>
void try_potrf(Task task, Tile<T> a) {
  if (shared::potrf<T>(task, a) != 0)
    std::fill(a.begin(), a.end(), std::numeric_limits<Real<T>>::quiet_NaN());
}

double inspect_try_potrf(TileShape a) {
  require_fit(a.rows() == a.cols(), "try_potrf", "a square tile");
  return flops(a, volume(a.rows(), a.rows(), a.rows()) / 3);
}

TILEYARD_GENERIC_KERNEL(try_potrf, .parameters = "A",
                        .summary = "As potrf, but a tile that is not positive definite becomes NaN.",
                        .inspect = inspector<inspect_try_potrf>);

}  // namespace
}  // namespace tileyard
