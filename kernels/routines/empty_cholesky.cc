// The task graph of Cholesky with kernels that only count, to measure the runtime.
#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/reduce.h"

namespace tileyard {
namespace {

constinit const Kernel potrf("empty_potrf");
constinit const Kernel trsm("empty_trsm");
constinit const Kernel syrk("empty_syrk");
constinit const Kernel gemm("empty_gemm");
constinit const Kernel check("empty_check");

void require_counters(const Array& a) {
  require_square(a, "empty_cholesky");
  if (a.type() != ElementType::float64 || a.tile_height() != 1 || a.tile_width() != 1 ||
      a.structure() == Structure::upper) {
    throw invalid_input(a.name(),
                        " must be a lower float64 array with tile=1, since each tile is one counter");
  }
}

void empty_cholesky(Flow& flow, const InPlace& a) {
  require_counters(a);
  const Index n = a.tile_rows();
  for (Index k = 0; k < n; ++k) {
    flow.call(potrf, a(k, k));
    for (Index i = k + 1; i < n; ++i) flow.call(trsm, a(k, k), a(i, k));
    for (Index j = k + 1; j < n; ++j) {
      flow.call(syrk, a(j, k), a(j, j));
      for (Index i = j + 1; i < n; ++i) flow.call(gemm, a(i, k), a(j, k), a(i, j));
    }
  }
}

Index empty_cholesky_errors(Flow& flow, const Array& a) {
  require_counters(a);
  const auto count = [&](const Loop& loop, RunningTiles out) { flow.call_each(loop, check, a(kI, kJ), out); };
  return static_cast<Index>(reduce(flow, a, Fold::sum, 0, count, true));
}

TILEYARD_ROUTINE(empty_cholesky, .parameters = "A",
                 .summary = "Runs the tasks of Cholesky on counters: 1 x 1 tiles that start at zero.");
TILEYARD_ROUTINE(empty_cholesky_errors, .parameters = "A",
                 .summary = "The number of counters that empty_cholesky has left wrong.");

}  // namespace
}  // namespace tileyard
