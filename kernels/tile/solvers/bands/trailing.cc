// A panel's reflectors applied to the rest of the matrix, which begins at (first_row, first_col).
#include <tileyard/kernel.h>

#include <algorithm>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/blas/thin_gemm.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/scratch.h"

namespace tileyard {
namespace {

// The part of a tile that lies in it.
struct Rest {
  Rest(const TileShape& a, Index first_row, Index first_col)
      : row(std::clamp<Index>(first_row - a.first_row(), 0, a.rows())),
        col(std::clamp<Index>(first_col - a.first_col(), 0, a.cols())),
        rows(a.rows() - row),
        cols(a.cols() - col) {}

  Index row, col, rows, cols;
};

bool is_on_diagonal(const TileShape& a) { return a.first_row() == a.first_col(); }

// X += A V, or with `adjoint` X += Vᴴ A. A `fresh` X counts as zero.
template <class T>
void lane_product(Tile<const T> tile, Tile<const T> v, Tile<T> x, Index first_row, Index first_col,
                  bool adjoint, bool fresh, bool hermitian) {
  const Rest rest(tile, first_row, first_col);
  const Block<const T> a = Block<const T>(tile).part(rest.row, rest.col, rest.rows, rest.cols);
  if (fresh && (adjoint ? rest.col : rest.row) > 0) std::ranges::fill(x, T(0));
  const T kept = fresh ? 0 : 1;
  if (adjoint) {
    return blas::thin_gemm<T>(Trans::c, 1, Block<const T>(v).part(rest.row, 0, a.rows, v.cols()), a, kept,
                              Block<T>(x).part(0, rest.col, x.rows(), a.cols));
  }
  const Block<const T> right = Block<const T>(v).part(rest.col, 0, a.cols, v.cols());
  const Block<T> product = Block<T>(x).part(rest.row, 0, a.rows, x.cols());
  if (hermitian && is_on_diagonal(tile)) return blas::hemm<T>(a, right, kept, product);
  blas::thin_gemm<T>(Trans::n, 1, a, right, kept, product);
}

// X += the sum of the tiles of both ranges, or its adjoint.
template <class T>
void sum_lanes(Tiles<const T> lanes, Tiles<const T> more, Tile<T> x, bool adjoint, bool fresh) {
  if (fresh) std::ranges::fill(x, T(0));
  const Scratch<T> flipped(adjoint ? x.cols() : 0, x.rows());
  T* const sum = adjoint ? flipped.data : x.data();
  for (const Tiles<const T>& range : {lanes, more}) {
    for (Index k = 0; k < range.size(); ++k)
      std::transform(sum, sum + x.size(), range[k].data(), sum, std::plus<>());
  }
  for (Index j = 0; adjoint && j < x.cols(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) x(i, j) += conjugate(flipped(j, i));
  }
}

// With X = A V and G = Vᴴ X:  Hᴴ A H = A - V Wᴴ - W Vᴴ,  for  W = (X - V Tᴴ G / 2) T.
template <class T>
void two_sided_factors(Tile<const T> x, Tile<const T> v, Tile<const T> t, Tile<const T> g, OutTile<T> vwv) {
  const Index width = v.cols();
  const Block<T> all = vwv, w = all.part(0, width, all.rows, width);
  copy_block<T>(v, all);
  copy_block<T>(x, w);
  copy_block<T>(v, all.part(0, 2 * width, all.rows, width));
  const Scratch<T> core(width, width);
  blas::gemm<T>(Trans::c, Trans::n, 1, t, g, 0, core);
  blas::gemm<T>(Trans::n, Trans::n, -0.5, v, core, 1, w);
  blas::trmm<T>(Side::right, Uplo::upper, Trans::n, Diag::nonunit, 1, t, w);
}

// A -= left rightᴴ. With `hermitian`, both are [V W V], and it takes [V W] and [W V].
template <class T>
void panel_update(Tile<const T> left, Tile<const T> right, Tile<T> tile, Index first_row, Index first_col,
                  bool hermitian) {
  constexpr Index kStair = 96;
  const Rest rest(tile, first_row, first_col);
  const Index shift = hermitian ? left.cols() / 3 : 0, width = left.cols() - shift;
  const bool lower = hermitian && is_on_diagonal(tile);
  for (Index j = 0; j < rest.cols; j += lower ? kStair : rest.cols) {
    const Index row = rest.row + j, rows = rest.rows - j,
                cols = lower ? std::min(kStair, rest.cols - j) : rest.cols;
    blas::gemm<T>(Trans::n, Trans::c, -1, Block<const T>(left).part(row, 0, rows, width),
                  Block<const T>(right).part(rest.col + j, shift, cols, width), 1,
                  Block<T>(tile).part(row, rest.col + j, rows, cols));
  }
}

// For reflectors with real factors, the inverse of T is the upper triangle of Vᴴ V with half its diagonal.
template <class T>
void gram_to_triangle(Tile<T> g) {
  for (Index k = 0; k < std::min(g.rows(), g.cols()); ++k)
    g(k, k) = g(k, k) == T(0) ? 1 : std::real(g(k, k)) / 2;
}

bool is_even(const TileShape& a, const Rest& rest, bool hermitian) {
  return !hermitian || !is_on_diagonal(a) || (rest.row == rest.col && rest.rows == rest.cols);
}

double inspect_lane(TileShape a, TileShape v, TileShape x, Index first_row, Index first_col, bool adjoint,
                    bool /*fresh*/, bool hermitian) {
  const Rest rest(a, first_row, first_col);
  const Extent from(a, adjoint ? Trans::c : Trans::n), to(x, adjoint ? Trans::c : Trans::n);
  require_fit(v.rows() == from.cols && to.rows == from.rows && to.cols == v.cols() &&
              is_even(a, rest, hermitian));
  return flops(a, 2 * volume(rest.rows, rest.cols, v.cols()));
}
double inspect_sum(TileShapes lanes, TileShapes more, TileShape x, bool adjoint) {
  for (const TileShapes& range : {lanes, more}) {
    for (Index k = 0; k < range.size(); ++k)
      require_fit(Extent(range[k], adjoint ? Trans::c : Trans::n) == Extent(x));
  }
  return volume(x.size(), lanes.size() + more.size());
}
double inspect_two_sided(TileShape x, TileShape v, TileShape t, TileShape g, TileShape vwv) {
  require_fit(Extent(x) == Extent(v) && Extent(t) == Extent(g) && t.rows() == v.cols() &&
              t.cols() == v.cols() && vwv.rows() == v.rows() && vwv.cols() == 3 * v.cols());
  return flops(x, 3 * volume(x.rows(), x.cols(), x.cols()));
}
double inspect_update(TileShape left, TileShape right, TileShape a, Index first_row, Index first_col,
                      bool hermitian) {
  const Rest rest(a, first_row, first_col);
  require_fit(left.rows() == a.rows() && right.rows() == a.cols() && left.cols() == right.cols() &&
              is_even(a, rest, hermitian));
  const Index width = left.cols() - (hermitian ? left.cols() / 3 : 0);
  return flops(a, (hermitian && is_on_diagonal(a) ? 1 : 2) * volume(rest.rows, rest.cols, width));
}

TILEYARD_GENERIC_KERNEL(
    lane_product,
    .parameters = "A, V, X, first_row=0, first_col=0, adjoint=false, fresh=false, hermitian=false",
    .summary = "X += A V or V^H A, for the part of A beyond a corner.", .inspect = inspector<inspect_lane>);
TILEYARD_GENERIC_KERNEL(sum_lanes, .parameters = "lanes, more, X, adjoint=false, fresh=false",
                        .summary = "Adds two ranges of tiles to X.", .inspect = inspector<inspect_sum>);
TILEYARD_GENERIC_KERNEL(two_sided_factors, .parameters = "X, V, T, G, VWV",
                        .summary = "The factors of the update by which reflectors act on both sides.",
                        .inspect = inspector<inspect_two_sided>);
TILEYARD_GENERIC_KERNEL(panel_update,
                        .parameters = "left, right, A, first_row=0, first_col=0, hermitian=false",
                        .summary = "A -= left right^H, for the part of A beyond a corner.",
                        .inspect = inspector<inspect_update>);
TILEYARD_GENERIC_KERNEL(gram_to_triangle, .parameters = "G",
                        .summary = "From V^H V, the inverse of the reflectors' block factor.");

}  // namespace
}  // namespace tileyard
