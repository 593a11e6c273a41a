#include "kernels/routines/solvers/decompositions/svd.h"

#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/decompositions/decomposition.h"
#include "kernels/routines/solvers/decompositions/results.h"
#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

Triplets decompose(Flow& flow, Array work, Vectors vectors, Index count) {
  const Index more = vectors == Vectors::full ? work.rows() - work.cols() : 0;
  Decomposition decomposition(flow, std::move(work), vectors != Vectors::none);
  decomposition.choose({0, count});
  if (vectors == Vectors::none) return {decomposition.values()};
  return {decomposition.values(), decomposition.left_vectors(more), decomposition.vectors()};
}

// A = Q R and R = Y Σ Vᴴ give U = Q Y.
Triplets decompose_after_qr(Flow& flow, const Array& tall, Vectors vectors, Index count) {
  const int exponent = exponent_to_remove(flow, tall);
  scale_columns(flow, {}, Scale::divide, tall, exponent);
  const Reflectors q = qr_in_place(flow, tall);
  const Index n = tall.cols();
  const ArraySpec spec = spec_to_decompose(n, n, tall.type(), tall.tile_height(), false, tall.name());
  Triplets found = decompose(flow, copy_as(flow, economic_r(flow, q), spec), vectors, count);
  scale_columns(flow, {}, Scale::multiply, found.values, exponent);
  if (vectors == Vectors::none) return found;
  ArraySpec whole = tall.spec();
  whole.cols = vectors == Vectors::full ? tall.rows() : count;
  if (vectors == Vectors::full) whole.grid_rows = whole.grid_cols = 0;
  found.left = padded_with_identity(flow, solution_from(flow, tall, found.left), whole);
  multiply_by_q(flow, q, false, found.left);
  return found;
}

Record svd(Flow& flow, const Array& a, bool vectors, bool full) {
  const Triplets found = singular_triplets(flow, a,
                                           !vectors ? Vectors::none
                                           : full   ? Vectors::full
                                                    : Vectors::economic);
  Record record = flow.record("svd");
  if (vectors)
    record.set("left", vectors_for(flow, a, found.left)).set("right", vectors_for(flow, a, found.right));
  return record.set("values", values_for(flow, a, floating(a.type()), found.values, "a singular value"));
}

TILEYARD_ROUTINE(svd, .parameters = "A, vectors=true, full=false",
                 .summary = "A = left diag(values) right^H, as a record of those three.");
TILEYARD_COMMAND(svd,
                 .parameters = {{"A", "The matrix."},
                                {"vectors", "Find the values alone."},
                                {"full", "Make both matrices of vectors square."}},
                 .result = "F",
                 .parts = {{"values", "The values, descending.", RoutineCommand::Part::Kind::printed_array},
                           {"left", "The left vectors, in columns."},
                           {"right", "The right vectors, in columns."}},
                 .examples = {"A.npy --no-vectors", "data.csv --values s.npy --left U.npy --right V.npy"});

}  // namespace

// A wide matrix takes its adjoint's triplets, with the sides exchanged.
Triplets singular_triplets(Flow& flow, const Array& a, Vectors vectors, Index count) {
  const bool wide = a.rows() < a.cols();
  const Index m = std::max(a.rows(), a.cols()), n = std::min(a.rows(), a.cols()),
              tile = square_tiled(a).tile_height;
  const ElementType type = floating(a.type());
  if (n == 0) {
    const auto side = [&](Index rows) {
      return identity_for(flow, a, type, rows, vectors == Vectors::full ? rows : 0);
    };
    return {zero_vector(flow, 0, 1), side(a.rows()), side(a.cols())};
  }
  if (wide) require_finite(flow, a);  // so that a message has the user's row and column
  ArraySpec spec = spec_to_decompose(m, n, type, tile, false, a.name());
  const bool by_qr = m >= 2 * n;
  if (by_qr) spec.tile_height = spec.tile_width = tile;
  Array tall = flow.create(spec);
  assign(flow, a, tall, {.trans = wide ? Trans::c : Trans::n});
  if (count < 0) count = n;
  Triplets found = by_qr ? decompose_after_qr(flow, tall, vectors, count)
                         : decompose(flow, std::move(tall), vectors, count);
  if (wide) std::swap(found.left, found.right);
  return found;
}

}  // namespace tileyard
