#include "kernels/routines/cholesky.h"

#include <tileyard/routine.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/tile/handles.h"

namespace tileyard {
namespace {

constinit const Kernel tril("tril");

}  // namespace

// Right-looking. Step k:  L_kk = chol(A_kk),  L_ik = A_ik L_kk⁻ᴴ,  A_ij -= L_ik L_jkᴴ.
//
// The critical path runs through the panels. So each step updates the next column first and factors it at
// once, at a higher priority, and the rest of the update hides the wait for that panel.
void cholesky_in_place(Flow& flow, const Array& a, const Kernel& potrf) {
  const Index n = a.tile_rows();
  const auto factor = [&](Index k) {
    flow.call({.priority = 3}, potrf, a(k, k));
    for (Index i = k + 1; i < n; ++i) {
      flow.call({.priority = 2}, tile::trsm, a(k, k), a(i, k), Side::right, Uplo::lower, Trans::c);
    }
  };
  const auto update = [&](Index k, Index j, const CallOptions& options) {
    flow.call(options, tile::syrk, a(j, k), a(j, j), -1.0);
    for (Index i = j + 1; i < n; ++i) {
      flow.call(options, tile::gemm, a(i, k), a(j, k), a(i, j), -1.0, 1.0, Trans::n, Trans::c);
    }
  };
  if (n > 0) factor(0);
  for (Index k = 0; k + 1 < n; ++k) {
    update(k, k + 1, {.priority = 1});
    factor(k + 1);
    for (Index j = k + 2; j < n; ++j) update(k, j, {});
  }
}

Array cholesky(Flow& flow, const Array& a, bool overwrite, bool check) {
  require_square(a, "cholesky");
  if (check) require_hermitian(flow, a);
  ArraySpec spec = square_tiled(a);
  spec.dimensions = 2;
  Array l = a;
  if (!overwrite || !suits(a, spec) || a.structure() == Structure::upper) {
    spec.structure = Structure::lower;
    l = flow.create(spec);
    assign(flow, a, l, {.trans = a.structure() == Structure::upper ? Trans::c : Trans::n});
  }
  cholesky_in_place(flow, l);
  if (l.structure() == Structure::symmetric) flow.relabel(l, Structure::lower, 2);
  for_each_tile(l, [&](Index i, Index j) {
    if (i <= j) flow.call(tril, l(i, j));
  });
  return l;
}

TILEYARD_ROUTINE(cholesky, .parameters = "A, overwrite=false, check=true",
                 .summary = "The lower factor L of a positive definite A = L L^H.");

}  // namespace tileyard
