#include "kernels/routines/cholesky.h"

#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"

namespace tileyard {
namespace {

constinit const Kernel tril("tril");

// Of tiles, without its end.
struct TileSpan {
  Index begin, end;
};

// Small tiles are grouped, so that the cache serves them as it serves large ones. A panel is this many
// elements wide, and so a tile gets several updates in a row.
constexpr Index kPanelWidth = 256;
constexpr Index kMostPanelColumns = 8;
// The update goes through bands this many elements high, whose part of the panel gemm can keep packed.
constexpr Index kBandHeight = 2048;

// A_ij -= L_ik L_jkᴴ, for every k of the panel.
void update(Flow& flow, const Array& a, TileSpan panel, TileSpan rows, TileSpan cols,
            const CallOptions& options) {
  for (Index j = cols.begin; j < cols.end; ++j) {
    for (Index i = std::max(j, rows.begin); i < rows.end; ++i) {
      for (Index k = panel.begin; k < panel.end; ++k) {
        if (i == j)
          flow.call(options, tile::syrk, a(j, k), a(j, j), -1.0);
        else
          flow.call(options, tile::gemm, a(i, k), a(j, k), a(i, j), -1.0, 1.0, Trans::n, Trans::c);
      }
    }
  }
}

// L_kk = chol(A_kk),  L_ik = A_ik L_kk⁻ᴴ, each column after its update by those before it in the panel.
void factor(Flow& flow, const Array& a, TileSpan panel, const Kernel& potrf) {
  const Index n = a.tile_rows();
  for (Index k = panel.begin; k < panel.end; ++k) {
    update(flow, a, {panel.begin, k}, {k, n}, {k, k + 1}, {.priority = 1});
    flow.call({.priority = 3}, potrf, a(k, k));
    for (Index i = k + 1; i < n; ++i) {
      flow.call({.priority = 2}, tile::trsm, a(k, k), a(i, k), Side::right, Uplo::lower, Trans::c);
    }
  }
}

}  // namespace

// Right-looking. The critical path runs through the panels. So each step updates the next panel first and
// factors it at once, at a higher priority, and the rest of the update hides the wait for it.
void cholesky_in_place(Flow& flow, const Array& a, const Kernel& potrf) {
  const Index n = a.tile_rows();
  const Index width = std::clamp<Index>(kPanelWidth / a.tile_height(), 1, kMostPanelColumns);
  const Index band = a.tile_height() <= kPanelWidth ? kBandHeight / a.tile_height() : n;
  const auto from = [&](Index begin, Index size) { return TileSpan{begin, std::min(begin + size, n)}; };
  TileSpan panel = from(0, width);
  factor(flow, a, panel, potrf);
  while (panel.end < n) {
    const TileSpan next = from(panel.end, width);
    update(flow, a, panel, {next.begin, n}, next, {.priority = 1});
    factor(flow, a, next, potrf);
    for (TileSpan rows = from(next.end, band); rows.begin < n; rows = from(rows.end, band))
      update(flow, a, panel, rows, {next.end, rows.end}, {});
    panel = next;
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
TILEYARD_COMMAND(cholesky, .parameters = {{"A", "The matrix."}}, .result = "L",
                 .variant = {"factorization", "cho_factor",
                             "Keep it as a factorisation, which solve takes for A."},
                 .sparse = RoutineCommand::Sparse::factored,
                 .if_not_positive = "Use 'tileyard lu' for a general matrix.",
                 .examples = {"K.npy -o L.npy", "@K --factorization --overwrite -o @F"});

}  // namespace tileyard
