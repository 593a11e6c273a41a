#include "kernels/routines/matmul.h"

#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/lanes.h"
#include "kernels/routines/compressed_kinds.h"
#include "kernels/routines/operand.h"
#include "kernels/routines/paging_order.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

// A product with few tiles and a long inner dimension is summed in several chains at once.
bool needs_chains(Index tiles, Index steps) { return tiles <= 4 ? steps >= 8 : steps >= 64 * tiles; }

constinit const Kernel copy_mirrored("copy_part");
constinit const Kernel complete_symmetric("complete_symmetric");

// C_ij += alpha Σ_k A_ik B_kj, as partial sums over k modulo the number of chains.
void add_in_chains(Flow& flow, Complex alpha, const TiledOperand& a, const TiledOperand& b, const Array& c,
                   Index i, Index j, bool lower_half = false) {
  const Index chains = std::max(lane_count(a.tile_cols()), std::min<Index>(12, a.tile_cols() / 2));
  const Array sums = flow.create({.rows = chains * c.height(i),
                                  .cols = c.width(j),
                                  .type = c.type(),
                                  .tile_height = c.height(i),
                                  .tile_width = c.width(j),
                                  .distribution = Distribution::row_cyclic});
  set_all(flow, sums);
  for (Index k = 0; k < a.tile_cols(); ++k) {
    if (a.is_zero(i, k) || b.is_zero(k, j)) continue;
    const CallOptions placed{.place = a.place(a(i, k).tile, sums).origin};
    if (lower_half) {
      flow.call(placed, tile::syrk, a(i, k).tile, sums(k % chains, 0), alpha.real(), 1.0, a(i, k).trans);
    } else {
      flow.call(placed, tile::gemm, a(i, k).tile, b(k, j).tile, sums(k % chains, 0), alpha, 1.0,
                a(i, k).trans, b(k, j).trans);
    }
  }
  for (Index chain = 0; chain < chains; ++chain) flow.call(tile::axpy, sums(chain, 0), c(i, j));
}

Span overlap(Span a, Span b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

// Calls visit(k, rows, cols) so that every tile of C meets each k, in rising order.
template <class Visit>
void for_each_outer_product(Flow& flow, const Array& c, Index steps, const Visit& visit) {
  const PagingOrder order(flow, c);
  for (const Span cols : order.block_cols({0, c.tile_cols()})) {
    for (const Span rows : order.block_rows({0, c.tile_rows()})) {
      const std::vector<Span> bands = order.bands(rows);
      for (Index k = 0; k < steps; ++k) {
        for (const Span band : bands) visit(k, band, cols);
      }
    }
  }
}

// C = A Aᴴ, or Aᴴ A if `trans` is not n. The lower triangle is computed, and the upper is its mirror image.
void multiply_by_adjoint(Flow& flow, const Array& given, Trans trans, const Array& c) {
  const Array a = conform(flow, given, c.type(), given.tile_height(), given.tile_width());
  const TiledOperand left(flow, a, trans == Trans::n ? Trans::n : Trans::c, c.type(), 0, 0);
  const TiledOperand right(flow, a, trans == Trans::n ? Trans::c : Trans::n, c.type(), 0, 0);
  const Span all{0, c.tile_rows()};
  if (needs_chains(c.tile_rows() * c.tile_cols(), left.tile_cols())) {
    set_all(flow, c);
    for_each_tile(c, [&](Index i, Index j) {
      if (i >= j) add_in_chains(flow, 1, left, right, c, i, j, i == j);
    });
  } else {
    for_each_outer_product(flow, c, left.tile_cols(), [&](Index k, Span rows, Span cols) {
      const TiledOperand::Parts x = left(kI, k, 0, k), y = right(k, kJ, k, 0);
      const double beta = k == 0 ? 0 : 1;
      flow.call_each({rows, cols, 1}, tile::gemm, x.tiles, y.tiles, c(kI, kJ), 1.0, beta, x.trans, y.trans);
      flow.call_each({.i = overlap(rows, cols)}, tile::syrk, x.tiles, c(kI, kI), 1.0, beta, x.trans);
    });
  }
  flow.call_each({.i = all}, complete_symmetric, c(kI, kI));
  for (Index j = 1; j < all.end; ++j)
    flow.call_each({.i = {0, j}}, copy_mirrored, c(j, kI), c(kI, j), 0, 0, 1, 1, true, false, true);
}

}  // namespace

// One outer product after another:  C_ij += alpha A_ik B_kj  for all i and j, so that each copy of a tile of
// A or B is fetched once and dropped soon.
void multiply_add(Flow& flow, Complex alpha, const Array& a, Trans trans_a, const Array& b, Trans trans_b,
                  Complex beta, const Array& c) {
  const Index inner = tile_width_of(a, trans_a);
  const TiledOperand left(flow, a, trans_a, c.type(), c.tile_height(), inner);
  const TiledOperand right(flow, b, trans_b, c.type(), inner, c.tile_width());
  const Index steps = left.tile_cols();
  const bool chained = needs_chains(c.tile_rows() * c.tile_cols(), steps);
  const bool dense = a.structure() == Structure::full && b.structure() == Structure::full;
  // The first outer product applies beta wherever it reaches.
  if (chained || steps == 0 || !dense) {
    for_each_tile(c, [&](Index i, Index j) {
      if (beta != 1.0 && (chained || steps == 0 || left.is_zero(i, 0) || right.is_zero(0, j)))
        flow.call(tile::scal, c(i, j), beta);
      if (chained) add_in_chains(flow, alpha, left, right, c, i, j);
    });
  }
  Loop loop = stored_tiles(c);
  for_each_outer_product(flow, c, chained ? 0 : steps, [&](Index k, Span some_rows, Span some_cols) {
    for (const Span cols : right.sides(c.tile_cols(), k)) {
      for (const Span rows : left.sides(c.tile_rows(), k)) {
        if (left.is_zero(rows.begin, k) || right.is_zero(k, cols.begin)) continue;
        const TiledOperand::Parts x = left(kI, k, rows.begin, k), y = right(k, kJ, k, cols.begin);
        loop.i = overlap(rows, some_rows);
        loop.j = overlap(cols, some_cols);
        loop.place = c.rows() < c.cols() ? right.place(y.tiles, c) : left.place(x.tiles, c);
        flow.call_each(loop, tile::gemm, x.tiles, y.tiles, c(kI, kJ), alpha, k == 0 ? beta : 1.0, x.trans,
                       y.trans);
      }
    }
  });
}

Array matmul(Flow& flow, const Array& a, const Array& b, Trans trans_a, Trans trans_b) {
  if (cols_of(a, trans_a) != rows_of(b, trans_b)) {
    throw invalid_input("the shapes of ", describe(a), " and ", describe(b),
                        " do not match: a product needs as many ", trans_a == Trans::n ? "columns" : "rows",
                        " in the first as ", trans_b == Trans::n ? "rows" : "columns", " in the second");
  }
  Array c = flow.create({
      .rows = rows_of(a, trans_a),
      .cols = cols_of(b, trans_b),
      .type = floating(a.type(), b.type()),
      .tile_height = tile_height_of(a, trans_a),
      .tile_width = tile_width_of(b, trans_b),
      .distribution = a.distribution() == b.distribution() ? a.distribution() : Distribution::block_cyclic,
      .dimensions = b.is_vector() && trans_b == Trans::n ? 1 : 2,
  });
  const Trans turned = trans_a == Trans::n ? trans_b : trans_a;
  const bool gram = &a.info() == &b.info() && (trans_a == Trans::n) != (trans_b == Trans::n) &&
                    (turned == Trans::c || !is_complex(a.type())) && a.structure() == Structure::full &&
                    a.rows() > 0 && a.cols() > 0 && c.rows() > 1;
  if (gram)
    multiply_by_adjoint(flow, a, trans_a, c);
  else
    multiply_add(flow, 1, a, trans_a, b, trans_b, 0, c);
  return c;
}

namespace {

// As in NumPy, a vector on the left is a row, and the result is then a vector. With trans_b, though, two
// vectors give their outer product.
Array numpy_matmul(Flow& flow, const Value& left, const Value& right, Trans trans_a, Trans trans_b) {
  if (is_compressed(left) || is_compressed(right))
    return flow.invoke("compressed_matmul", {left, right, trans_a, trans_b}).array();
  if (is_sparse(left) || is_sparse(right)) {
    return flow.invoke("sparse_matmul", {left, right, trans_a, trans_b}).array();
  }
  const Array a = left.array(), b = right.array();
  if (!a.is_vector() || (b.is_vector() && trans_b != Trans::n && trans_a == Trans::n)) {
    return matmul(flow, a, b, trans_a, trans_b);
  }
  if (a.rows() != rows_of(b, trans_b)) {
    throw invalid_input("the shapes of ", describe(a), " and ", describe(b),
                        " do not match: a product needs as many ", "elements in the first as ",
                        trans_b == Trans::n ? "rows" : "columns", " in the second");
  }
  const Array row = matmul(flow, a, b, trans_a == Trans::n ? Trans::t : trans_a, trans_b);
  return copy_transposed(flow, row, Trans::t, 1);
}

TILEYARD_ROUTINE(numpy_matmul, .parameters = "A, B, trans_a=n, trans_b=n",
                 .summary = "The product op(A) op(B).", .name = "matmul");
TILEYARD_COMMAND(matmul,
                 .parameters = {{"A", "The matrix."},
                                {"B", "A matrix or a vector."},
                                {"trans_a", "Use A, its transpose or its conjugate transpose."},
                                {"trans_b", "The same for B."}},
                 .sparse = RoutineCommand::Sparse::multiplied,
                 .examples = {"A.npy B.npy -o C.npy", "@A @A --trans-a t -o @G"});

}  // namespace
}  // namespace tileyard
