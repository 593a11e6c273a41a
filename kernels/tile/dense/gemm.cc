#include <tileyard/kernel.h>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// What a half-stored tile stands for depends on its array's structure, which may change while its stamp
// stays.
std::uint64_t stamp_of(const TileShape& a) { return is_half_stored(a) ? 0 : a.stamp(); }

template <class T>
void gemm(Task task, Tile<const T> a, Tile<const T> b, Tile<T> c, Complex alpha, Complex beta, Trans trans_a,
          Trans trans_b, bool split) {
  const Dense<T> left(a), right(b);
  const T factor = element_cast<T>(alpha), kept = element_cast<T>(beta);
  if (split) return shared::gemm<T>(task, trans_a, trans_b, factor, left.block(), right.block(), kept, c);
  blas::gemm<T>(trans_a, trans_b, factor, left.block(), right.block(), kept, c, {stamp_of(a), stamp_of(b)});
}

double inspect_gemm(TileShape a, TileShape b, TileShape c, Complex alpha, Complex beta, Trans trans_a,
                    Trans trans_b) {
  const Extent left(a, trans_a);
  const Extent right(b, trans_b);
  if (left.cols != right.rows || left.rows != c.rows() || right.cols != c.cols()) {
    throw invalid_input("the tiles do not fit: op(A) is ", left, ", op(B) is ", right, " and C is ",
                        Extent(c));
  }
  require_factor_fits(c, alpha);
  require_factor_fits(c, beta);
  return flops(c, 2 * volume(c.rows(), c.cols(), left.cols));
}

TILEYARD_GENERIC_KERNEL(gemm, .parameters = "A, B, C, alpha=1, beta=1, trans_a=n, trans_b=n, split=false",
                        .summary = "C = alpha op(A) op(B) + beta C.", .inspect = inspector<inspect_gemm>);

}  // namespace
}  // namespace tileyard
