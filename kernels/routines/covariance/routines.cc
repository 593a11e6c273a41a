// What can be done with a compressed matrix and its factor. Every operand and result is in the user's order.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/covariance/conditioning.h"
#include "kernels/routines/covariance/sweeps.h"
#include "kernels/routines/covariance/tolerance.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/tile/low_rank/handles.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard::compressed {
namespace {

void require_side(const Matrix& a, Index rows, const Array& b) {
  if (b.rows() == rows) return;
  throw invalid_input("the shapes of ", a.describe(), " and ", describe(b),
                      " do not match: the second must have ", rows, " rows");
}

// apply(side) gives a side of the points `to`, and is linear.
template <class Apply>
Array map_columns(Flow& flow, const Matrix& a, const Points& from, const Points& to, const Array& b,
                  const Apply& apply) {
  if (is_complex(b.type())) {
    const auto part = [&](const char* which) {
      return map_columns(flow, a, from, to, flow.invoke(which, {b}).array(), apply);
    };
    const Array real = part("real"), imaginary = part("imag");
    return flow.invoke("add", {real, flow.invoke("multiply", {imaginary, Complex(0, 1)})}).array();
  }
  const ElementType type = floating(a.type, b.type());
  return from_side(flow, to, apply(side_from(flow, from, b, type)),
                   {.rows = to.count(), .cols = b.cols(), .type = type, .dimensions = b.info().dimensions});
}

Record compress(Flow& flow, const Record& matrix) {
  Warnings warnings(flow);
  return with_tiles(flow, warnings, Matrix::of(matrix, "compress")).to_record(flow);
}

Record compressed_cho_factor(Flow& flow, const Record& matrix) {
  Warnings warnings(flow);
  const Matrix a = Matrix::of(matrix, "cho_factor");
  if (a.is_factor) throw invalid_input("cho_factor needs a matrix, but ", a.name, " is a factor already");
  return factor_of(flow, warnings, a, "cho_factor").to_record(flow);
}

Array compressed_solve(Flow& flow, const Record& matrix, const Array& b, bool check_finite) {
  const Matrix a = Matrix::of(matrix, "solve");
  require_side(a, a.rows.count(), b);
  if (check_finite) require_finite(flow, b);
  Warnings warnings(flow);
  const Matrix l = factor_of(flow, warnings, a, "solve");
  require_solvable(flow, warnings, l);
  Array x = map_columns(flow, l, l.rows, l.rows, b, [&](const Array& side) {
    solve_in_place(flow, l, side);
    return side;
  });
  if (check_finite) warn_unless_finite(flow, warnings, l.name, x);
  return x;
}

Record compressed_logdet(Flow& flow, const Record& matrix) {
  Warnings warnings(flow);
  const Matrix l = factor_of(flow, warnings, Matrix::of(matrix, "logdet"), "logdet");
  require_solvable(flow, warnings, l);
  return flow.record("logdet")
      .set("sign", 1.0)
      .set("logdet", l.finding("logdet"))
      .set("det", std::exp(l.finding("logdet")));
}

Array product(Flow& flow, const Value& matrix, Trans trans, const Array& b) {
  const Matrix given = Matrix::of(matrix, "matmul");
  const bool plain = trans == Trans::n;
  require_side(given, (plain ? given.cols : given.rows).count(), b);
  Warnings warnings(flow);
  const Matrix a = with_tiles(flow, warnings, given);
  return map_columns(flow, a, plain ? a.cols : a.rows, plain ? a.rows : a.cols, b,
                     [&](const Array& side) { return multiply(flow, a, trans, side); });
}

// op(A) B with a compressed B is (Bᵀ op(A)ᵀ)ᵀ. As in NumPy, a vector on the left is a row.
Array compressed_matmul(Flow& flow, const Value& a, const Value& b, Trans trans_a, Trans trans_b) {
  if (a.is_array() == b.is_array())
    throw invalid_input("a compressed matrix can be multiplied only by a dense one");
  if (b.is_array())
    return product(flow, a, trans_a,
                   trans_b == Trans::n ? b.array() : copy_transposed(flow, b.array(), trans_b));
  const Array dense = trans_a == Trans::c ? flow.invoke("conj", {a}).array() : a.array();
  const Trans trans = trans_b == Trans::n ? Trans::t : Trans::n;
  if (dense.is_vector()) return product(flow, b, trans, dense);
  const Array turned = trans_a == Trans::n ? copy_transposed(flow, dense, Trans::t) : dense;
  return copy_transposed(flow, product(flow, b, trans, turned), Trans::t);
}

Array to_dense(Flow& flow, const Record& matrix) {
  const Matrix a = Matrix::of(matrix, "to_dense");
  const Array identity = flow.create({.rows = a.cols.count(), .cols = a.cols.count(), .type = a.type});
  set_all(flow, identity, 0, 1);
  return product(flow, matrix, Trans::n, identity);
}

bool are_same(Flow& flow, const Points& a, const Points& b) {
  if (a.count() != b.count() || a.sorted.cols() != b.sorted.cols()) return false;
  const ArraySpec spec{.rows = a.count(), .cols = a.sorted.cols()};
  const Value difference =
      flow.invoke("subtract", {from_side(flow, a, a.sorted, spec), from_side(flow, b, b.sorted, spec)});
  return norm(flow, difference.array(), Norm::max) == 0 || flow.surveying();
}

// The squares in each row of C L⁻ᵀ, whose tiles are made like further rows of the factor.
Array explained_variance(Flow& flow, const Record& factor, const Record& cross) {
  const Matrix l = Matrix::of(factor, "explained_variance");
  Matrix c = Matrix::of(cross, "explained_variance");
  if (!l.is_factor || c.is_factor || c.symmetric)
    throw invalid_input(
        "explained_variance needs a compressed factor, and a compressed covariance between two sets of "
        "points");
  if (!are_same(flow, c.cols, l.rows)) {
    if (!are_same(flow, c.rows, l.rows))
      throw invalid_input("neither set of points of ", c.describe(), " is that of ", l.describe(),
                          ", in the same order");
    c.rows = c.cols;
  }
  c.cols = l.rows;
  Warnings warnings(flow);
  require_solvable(flow, warnings, l);
  const Array tiles = divided(flow, c, l).tiles, sums = new_side(flow, c.rows, 1, ElementType::float64);
  set_all(flow, sums);
  for (Index j = 0; j < tiles.tile_cols(); ++j)
    flow.call_each({.i = {0, tiles.tile_rows()}}, tile::compressed_squares, tiles(kI, j), sums(kI, 0));
  return from_side(flow, c.rows, sums,
                   {.rows = sums.rows(), .cols = 1, .type = promote(l.type, c.type), .dimensions = 1});
}

TILEYARD_ROUTINE(
    compress, .parameters = "K",
    .summary = "Makes the tiles of a compressed matrix now, so that many products can share them.");
TILEYARD_ROUTINE(compressed_cho_factor, .parameters = "K",
                 .summary = "What cho_factor does with a compressed matrix.");
TILEYARD_ROUTINE(compressed_solve, .parameters = "K, B, check_finite=true",
                 .summary = "What solve does with a compressed matrix, or its factor.");
TILEYARD_ROUTINE(compressed_logdet, .parameters = "K",
                 .summary = "What logdet does with a compressed matrix, or its factor.");
TILEYARD_ROUTINE(compressed_matmul, .parameters = "A, B, trans_a=n, trans_b=n",
                 .summary = "What matmul does with a compressed matrix, or its factor.");
TILEYARD_ROUTINE(to_dense, .parameters = "K",
                 .summary = "A compressed matrix, or its factor, as a dense one.");
TILEYARD_ROUTINE(explained_variance, .parameters = "F, C",
                 .summary = "The diagonal of C K^-1 C^T, from K's compressed factor and a compressed C.");
TILEYARD_COMMAND(explained_variance,
                 .parameters = {{"F", "The kept factor of the covariance K of the observed points."},
                                {"C", "The kept covariance between the new points and those."}},
                 .result = "V", .examples = {"@F @C -o explained.npy"});

}  // namespace
}  // namespace tileyard::compressed
