#include "kernels/routines/cholesky.h"

#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/look_ahead.h"
#include "kernels/routines/paging_order.h"

namespace tileyard {
namespace {

constinit const Kernel tril("tril");

// Small tiles are grouped, so that the cache serves them as it serves large ones. A panel is this many
// elements wide, and so a tile gets several updates in a row.
constexpr Index kPanelWidth = 256;
constexpr Index kMostPanelColumns = 8;
// The update goes through bands this many elements high, whose part of the panel gemm can keep packed.
constexpr Index kBandHeight = 2048;

// A_ij -= L_ik L_jkᴴ, for every k of the panel.
void update(Flow& flow, const Array& a, Span panel, Span rows, Span cols, Index priority) {
  const bool split = priority > 0 && splits_urgent_tasks(a);
  const auto syrk = [&](const Loop& loop, Running j, Running k) {
    flow.call_each(loop, tile::syrk, a(j, k), a(j, j), -1.0, 1.0, Trans::n, Uplo::lower, split);
  };
  const auto gemm = [&](const Loop& loop, Running i, Running j, Running k) {
    flow.call_each(loop, tile::gemm, a(i, k), a(j, k), a(i, j), -1.0, 1.0, Trans::n, Trans::c, split);
  };
  syrk({.i = panel, .j = {std::max(cols.begin, rows.begin), cols.end}, .priority = priority}, kJ, kI);
  if (panel.end == panel.begin + 1)
    return gemm({.i = rows, .j = cols, .least_gap = 1, .priority = priority}, kI, kJ, panel.begin);
  for (Index j = cols.begin; j < cols.end; ++j)
    gemm({.i = panel, .j = {std::max(j + 1, rows.begin), rows.end}, .priority = priority}, kJ, j, kI);
}

// L_kk = chol(A_kk),  L_ik = A_ik L_kk⁻ᴴ, in those of the rows that column k has.
void factor_column(Flow& flow, const Array& a, Index k, Span rows, const Kernel& potrf) {
  if (rows.begin <= k) flow.call({.priority = 3}, potrf, a(k, k));
  flow.call_each({.i = {std::max(k + 1, rows.begin), rows.end}, .priority = 2}, tile::trsm, a(k, k), a(kI, k),
                 Side::right, Uplo::lower, Trans::c, Diag::nonunit, 1.0, splits_urgent_tasks(a));
}

// Each column after its update by those before it in the panel.
void factor(Flow& flow, const Array& a, Span panel, const Kernel& potrf) {
  const Index n = a.tile_rows();
  for (Index k = panel.begin; k < panel.end; ++k) {
    update(flow, a, {panel.begin, k}, {k, n}, {k, k + 1}, 1);
    factor_column(flow, a, k, {k, n}, potrf);
  }
}

// Left-looking, for a job that pages: one block gets all its updates. Those that are urgent in memory, where
// panels are `width` columns wide, are urgent here, since they may be split.
void finish_block(Flow& flow, const Array& a, const PagingOrder& order, Span rows, Span cols, Index width,
                  const Kernel& potrf) {
  for (Index k = 0; k < cols.end; ++k) {
    if (k >= cols.begin) factor_column(flow, a, k, rows, potrf);
    const Index first = std::max(k + 1, cols.begin),
                far = std::clamp((k / width + 2) * width, first, cols.end);
    for (const Span band : order.bands({std::max(first, rows.begin), rows.end})) {
      if (first < far) update(flow, a, {k, k + 1}, band, {first, std::min(far, band.end)}, 1);
      if (far < cols.end) update(flow, a, {k, k + 1}, band, {far, std::min(cols.end, band.end)}, 0);
    }
  }
}

}  // namespace

// Right-looking. The critical path runs through the panels. So each step updates the next panel first and
// factors it at once, at a higher priority, and the rest of the update hides the wait for it.
void cholesky_in_place(Flow& flow, const Array& a, const Kernel& potrf) {
  const Index n = a.tile_rows();
  const Index width = std::clamp<Index>(kPanelWidth / a.tile_height(), 1, kMostPanelColumns);
  if (const PagingOrder order(flow, a); order.pages()) {
    for (const Span cols : order.block_cols({0, n})) {
      finish_block(flow, a, order, cols, cols, width, potrf);
      for (const Span rows : order.block_rows({cols.end, n}))
        finish_block(flow, a, order, rows, cols, width, potrf);
    }
    return;
  }
  const Index band = a.tile_height() <= kPanelWidth ? kBandHeight / a.tile_height() : n;
  const auto from = [&](Index begin, Index size) { return Span{begin, std::min(begin + size, n)}; };
  Span panel = from(0, width);
  factor(flow, a, panel, potrf);
  while (panel.end < n) {
    const Span next = from(panel.end, width);
    update(flow, a, panel, {next.begin, n}, next, 1);
    factor(flow, a, next, potrf);
    for (Span rows = from(next.end, band); rows.begin < n; rows = from(rows.end, band))
      update(flow, a, panel, rows, {next.end, rows.end}, 0);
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
  Loop upper = stored_tiles(l);
  upper.most_gap = 0;
  flow.call_each(upper, tril, l(kI, kJ));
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
