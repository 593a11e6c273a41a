// A tall panel's QR factorisation as one block of reflectors, without gathering it. Each tile is factored by
// itself, and the triangles in a tree of one or two levels. The reflectors then follow from the LU factors of
// Q - [S; 0], where S has the signs that keep the pivots from cancelling (Ballard and others, 2014).
//
// The panel has `width` columns, and begins in row `first`. The rest of each tile is zero.
#include <tileyard/kernel.h>

#include <algorithm>
#include <vector>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/scratch.h"

namespace tileyard {
namespace {

// A = Q R. Where A is wide, Q gets only as many columns as it has rows.
template <class T>
void factor_explicitly(Block<T> a, Block<T> q, Block<T> r) {
  const Index count = std::min(a.rows, a.cols);
  const Scratch<T> t(count, count);
  lapack::geqrt<T>(a, t);
  for (Index j = 0; j < a.cols; ++j) {
    std::copy_n(a.column(j), std::min(j + 1, count), r.column(j));
    if (j >= count) continue;
    std::fill_n(a.column(j), j, T(0));
    a(j, j) = 1;
  }
  // Q = [I; 0] - V (T V₁ᴴ).
  blas::trmm<T>(Side::right, Uplo::lower, Trans::c, Diag::unit, -1, a.part(0, 0, count, count), t);
  blas::gemm<T>(Trans::n, Trans::n, 1, a.part(0, 0, a.rows, count), t, 0, q.part(0, 0, a.rows, count));
  for (Index j = 0; j < count; ++j) q(j, j) += 1;
}

Index rows_above(const TileShape& tile, Index first) {
  return std::clamp<Index>(first - tile.first_row(), 0, tile.rows());
}

// The panel is the columns of A from `line` on, or with `adjoint` its rows.
template <class T>
void panel_leaf(Tile<const T> a, OutTile<T> q, OutTile<T> r, Index first, Index line, Index width,
                bool adjoint) {
  std::ranges::fill(q, T(0));
  std::ranges::fill(r, T(0));
  const Index skipped = rows_above(q, first), rows = q.rows() - skipped;
  const Scratch<T> copy(rows, width);
  const Index within = line - (adjoint ? a.first_row() : a.first_col());
  for (Index j = 0; j < width; ++j) {
    for (Index i = 0; i < rows; ++i)
      copy(i, j) = adjoint ? conjugate(a(within + j, skipped + i)) : a(skipped + i, within + j);
  }
  factor_explicitly<T>(copy, Block<T>(q).part(skipped, 0, rows, width), r);
}

// Each child's triangle becomes its part of Q.
template <class T>
void panel_node(Tiles<T> children, OutTile<T> r, Index width) {
  std::ranges::fill(r, T(0));
  const Scratch<T> stack(children.size() * width, width), q(stack.rows, width);
  for (Index k = 0; k < children.size(); ++k)
    copy_block<T>(Block<T>(children[k]).part(0, 0, width, width), stack.part(k * width, 0, width, width));
  factor_explicitly<T>(stack, q, r);
  for (Index k = 0; k < children.size(); ++k) copy_block<T>(q.part(k * width, 0, width, width), children[k]);
}

// What a tile's own Q is multiplied by, to give its rows of the panel's.
template <class T>
Scratch<T> coefficients(Tile<const T> own, Tiles<const T> parent, Index width) {
  Scratch<T> product(width, width);
  const Block<const T> part = Block<const T>(own).part(0, 0, width, width);
  if (parent.size() == 0)
    copy_block<T>(part, product);
  else
    blas::gemm<T>(Trans::n, Trans::n, 1, part, Block<const T>(parent[0]).part(0, 0, width, width), 0,
                  product);
  return product;
}

// S makes the diagonal of T real, so that the reflectors alone determine it. R becomes S R.
template <class T>
void panel_head(Tile<const T> q, Tile<const T> own, Tiles<const T> parent, Tile<T> r, OutTile<T> lu,
                OutTile<T> t, Index first, Index width) {
  std::ranges::fill(lu, T(0));
  std::ranges::fill(t, T(0));
  const Index skipped = rows_above(q, first), count = std::min(width, q.rows() - skipped);
  const Block<T> a = Block<T>(lu).part(0, 0, count, count);
  blas::gemm<T>(Trans::n, Trans::n, 1, Block<const T>(q).part(skipped, 0, count, width),
                coefficients(own, parent, width).part(0, 0, width, count), 0, a);
  for (Index k = 0; k < count; ++k) {
    const Real<T> size = std::abs(a(k, k));
    const T sign = size < std::numeric_limits<Real<T>>::min() ? T(-1) : -a(k, k) / size;
    a(k, k) -= sign;
    for (Index i = k + 1; i < count; ++i) a(i, k) /= a(k, k);
    for (Index j = k + 1; j < count; ++j) {
      const T factor = a(k, j);
      for (Index i = k + 1; i < count; ++i) a(i, j) -= a(i, k) * factor;
    }
    for (Index j = k; j < width; ++j) r(k, j) *= sign;
    for (Index i = 0; i <= k; ++i) t(i, k) = -a(i, k) * conjugate(sign);
  }
  blas::trsm<T>(Side::right, Uplo::lower, Trans::c, Diag::unit, 1, a, Block<T>(t).part(0, 0, count, count));
}

// A tile's own Q becomes its rows of the reflectors.
template <class T>
void panel_vectors(Tile<const T> own, Tiles<const T> parent, Tile<const T> lu, Tile<T> q, Index first,
                   Index width) {
  const Index skipped = rows_above(q, first), count = std::min(width, q.array().rows - first);
  const Scratch<T> factor = coefficients(own, parent, width), copy(q.rows() - skipped, width);
  const Block<T> used = factor.part(0, 0, width, count), v = Block<T>(q).part(skipped, 0, copy.rows, width);
  blas::trsm<T>(Side::right, Uplo::upper, Trans::n, Diag::nonunit, 1, lu, used);
  copy_block<T>(v, copy);
  blas::gemm<T>(Trans::n, Trans::n, 1, copy, used, 0, v.part(0, 0, v.rows, count));
  for (Index j = 0; first >= q.first_row() && j < count; ++j) {
    for (Index i = 0; i < count; ++i) v(i, j) = i > j ? lu(i, j) : T(i == j ? 1 : 0);
  }
}

bool holds_square(const TileShape& tile, Index width) {
  return width > 0 && tile.rows() >= width && tile.cols() >= width;
}
bool reaches(const TileShape& q, Index first, Index width) {
  return q.cols() >= width && first >= 0 && first < q.first_row() + q.rows() &&
         (first < q.first_row() || q.first_row() + q.rows() >= std::min(first + width, q.array().rows));
}
bool has_coefficients(const TileShape& own, const TileShapes& parent, Index width) {
  return holds_square(own, width) && (parent.size() == 0 || holds_square(parent[0], width));
}

double inspect_leaf(TileShape a, TileShape q, TileShape r, Index first, Index line, Index width,
                    bool adjoint) {
  const Index within = line - (adjoint ? a.first_row() : a.first_col());
  const Extent panel(a, adjoint ? Trans::c : Trans::n);
  require_fit(holds_square(r, width) && reaches(q, first, width) && q.rows() == panel.rows && within >= 0 &&
              within <= panel.cols - width);
  return flops(q, 4 * volume(q.rows() - rows_above(q, first), width, width));
}
double inspect_node(TileShapes children, TileShape r, Index width) {
  bool fits = children.size() > 0 && holds_square(r, width);
  for (Index k = 0; k < children.size(); ++k) fits = fits && holds_square(children[k], width);
  require_fit(fits);
  return flops(r, 4 * volume(children.size() * width, width, width));
}
double inspect_head(TileShape q, TileShape own, TileShapes parent, TileShape r, TileShape lu, TileShape t,
                    Index first, Index width) {
  require_fit(has_coefficients(own, parent, width) && reaches(q, first, width) && holds_square(r, width) &&
              holds_square(lu, width) && holds_square(t, width));
  return flops(q, 6 * volume(width, width, width));
}
double inspect_vectors(TileShape own, TileShapes parent, TileShape lu, TileShape q, Index first,
                       Index width) {
  require_fit(has_coefficients(own, parent, width) && holds_square(lu, width) && reaches(q, first, width));
  return flops(q, 2 * volume(q.rows() - rows_above(q, first) + width, width, width));
}

TILEYARD_GENERIC_KERNEL(panel_leaf, .parameters = "A, Q, R, first, line, width, adjoint=false",
                        .summary = "Q and R of one tile's part of a panel.",
                        .inspect = inspector<inspect_leaf>);
TILEYARD_GENERIC_KERNEL(panel_node, .parameters = "children, R, width",
                        .summary = "Q and R of a stack of triangles, which Q replaces.",
                        .inspect = inspector<inspect_node>);
TILEYARD_GENERIC_KERNEL(panel_head, .parameters = "Q, own, parent, R, LU, T, first, width",
                        .summary = "The top of a panel's reflectors, their block factor, and its R.",
                        .inspect = inspector<inspect_head>);
TILEYARD_GENERIC_KERNEL(panel_vectors, .parameters = "own, parent, LU, Q, first, width",
                        .summary = "Turns one tile's Q into its rows of a panel's reflectors.",
                        .inspect = inspector<inspect_vectors>);

}  // namespace
}  // namespace tileyard
