// The LU factorisation of a panel, which is a column of tiles.
#include <tileyard/kernel.h>
#include <tileyard/subtasks.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/lu/handles.h"
#include "kernels/tile/solvers/lu/row_swaps.h"

namespace tileyard {
namespace {

// Columns that are factored together on a contiguous copy, which should stay in the cache.
constexpr Index kStripWidth = 16;
// Less work than this is not worth another worker's coming for it.
constexpr Index kSubtaskFlops = Index{1} << 23;

template <class T>
void factor_unpivoted(Block<T> a) {
  for (Index k = 0; k < a.cols && a(k, k) != T(0); ++k) {
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
    for (Index j = k + 1; j < a.cols; ++j) {
      for (Index i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * a(k, j);
    }
  }
}

// Recursion on halves of the columns leaves nearly all the work to gemm, on the tiles where they lie.
// All else waits for a panel, so idle workers may take a share of those products.
// Rows and columns count from the panel's corner, and every pivot ends in the top tile.
template <class T>
class Panel {
 public:
  Panel(Task task, Tiles<T> tiles, Index* pivots, bool pivot)
      : task_(task),
        tiles_(tiles),
        top_(tiles[0]),
        rows_(total_rows(tiles)),
        pivots_(pivots),
        pivot_(pivot),
        strip_(rows_ * std::min(kStripWidth, top_.cols)) {}

  void factor(Index begin, Index end) {
    if (end - begin <= kStripWidth) return factor_strip(begin, end);
    const Index middle = begin + ((end - begin) / 2 + kStripWidth - 1) / kStripWidth * kStripWidth;
    factor(begin, middle);
    update(begin, middle, end);
    factor(middle, end);
    swaps(middle, end).apply(begin, middle);
  }

  // Eliminates the factored columns [begin, middle) from [middle, end).
  void update(Index begin, Index middle, Index end) {
    const Index done = middle - begin;
    swaps(begin, middle).apply(middle, end);
    const Block<T> u = top_.part(begin, middle, done, end - middle);
    blas::trsm<T>(Side::left, Uplo::lower, Trans::n, Diag::unit, 1, top_.part(begin, begin, done, done), u);
    const auto update_tile = [&](Index i) {
      blas::gemm<T>(Trans::n, Trans::n, -1, below(i, middle, begin, middle), u, 1,
                    below(i, middle, middle, end));
    };
    const Index tile_flops = std::max<Index>(2 * top_.rows * u.rows * u.cols, 1);
    parallel_for(task_, 0, tiles_.size(), update_tile, kSubtaskFlops / tile_flops);
  }

 private:
  // What tile i holds of the columns [begin, end), from the panel's row `row` down.
  Block<T> below(Index i, Index row, Index begin, Index end) const {
    const Block<T> tile = tiles_[i];
    const Index skipped = i == 0 ? row : 0;
    return tile.part(skipped, begin, tile.rows - skipped, end - begin);
  }

  RowSwaps<T> swaps(Index begin, Index end) const {
    RowSwaps<T> list(tiles_);
    for (Index r = begin; r < end; ++r) list.add(r, pivots_[r]);
    return list;
  }

  void factor_strip(Index begin, Index end) {
    const Block<T> strip(strip_.data(), rows_ - begin, end - begin, rows_ - begin);
    const auto for_each_piece = [&](const auto& visit) {
      for (Index i = 0, row = 0; i < tiles_.size(); ++i) {
        const Block<T> part = below(i, begin, begin, end);
        for (Index j = 0; j < part.cols; ++j) visit(part.column(j), &strip(row, j), part.rows);
        row += part.rows;
      }
    };
    for_each_piece([](const T* in_tile, T* in_strip, Index count) { std::copy_n(in_tile, count, in_strip); });
    int chosen[kStripWidth] = {};
    if (pivot_)
      lapack::getrf<T>(strip, chosen);
    else
      factor_unpivoted(strip);
    for (Index r = begin; r < end; ++r) pivots_[r] = pivot_ ? begin + chosen[r - begin] - 1 : r;
    for_each_piece([](T* in_tile, const T* in_strip, Index count) { std::copy_n(in_strip, count, in_tile); });
  }

  Task task_;
  Tiles<T> tiles_;
  Block<T> top_;
  Index rows_;
  Index* pivots_;
  bool pivot_;
  std::vector<T> strip_;
};

[[noreturn]] void fail_on_zero(const TileShape& tile, Index index, bool pivot) {
  const char* name = tile.array().name;
  throw Error(Reason::singular,
              pivot
                  ? concat(name, " is singular: pivot ", index, " of its LU factorisation is exactly zero. ",
                           "Look for rows or columns that are empty or repeat others.")
                  : concat(name, " has no LU factorisation without pivoting: pivot ", index,
                           " is exactly zero. Factor it with pivoting."),
              index);
}

template <class T>
void getrf(Task task, Tiles<T> a, Tile<Index> pivots, bool pivot, ZeroPivot zero) {
  const Tile<T> top = a[0];
  const Index count = pivots.size();
  Panel<T> panel(task, a, pivots.data(), pivot);
  panel.factor(0, count);
  if (count < top.cols()) panel.update(0, count, top.cols());
  for (Index r = 0; r < count; ++r) {
    pivots[r] += top.first_row();
    if (top(r, r) != T(0) || zero == ZeroPivot::keep) continue;
    if (zero == ZeroPivot::fail) fail_on_zero(top, top.first_col() + r + 1, pivot);
    top(r, r) = std::numeric_limits<Real<T>>::quiet_NaN();
  }
}

double inspect_getrf(TileShapes a, TileShape pivots) {
  require_fit(a.size() > 0 && a.tile_cols() == 1, "getrf", "one column of tiles");
  const Index m = total_rows(a), n = a[0].cols(), k = std::min(m, n);
  require_fit(pivots.size() == k && a[0].rows() >= k, "getrf",
              "square tiles, and one pivot for each element of the panel's diagonal");
  return flops(a[0], volume(std::max(m, n), k, k) - volume(k, k, k) / 3);
}

// The diagonal tile of a matrix that is not square may be oblong, so this takes its leading square.
template <class T>
void lu_trsm(Tile<const T> lu, Tile<T> b, Side side) {
  const bool left = side == Side::left;
  const Index k = left ? b.rows() : b.cols();
  blas::trsm<T>(side, left ? Uplo::lower : Uplo::upper, Trans::n, left ? Diag::unit : Diag::nonunit, 1,
                Block<const T>(lu).part(0, 0, k, k), b);
}

double inspect_lu_trsm(TileShape lu, TileShape b, Side side) {
  const Index k = side == Side::left ? b.rows() : b.cols();
  require_fit(k == std::min(lu.rows(), lu.cols()), "lu_trsm", "a B that matches the diagonal of LU");
  return flops(b, volume(b.rows(), b.cols(), k));
}

TILEYARD_GENERIC_KERNEL(getrf, .parameters = "A, pivots, pivot=true, zero=fail",
                        .summary = "LU of a column of tiles. The pivots are rows of the whole array, from 0.",
                        .inspect = inspector<inspect_getrf>);
TILEYARD_GENERIC_KERNEL(lu_trsm, .parameters = "LU, B, side=left",
                        .summary = "B = inverse(L) B, or on the right B = B inverse(U).",
                        .inspect = inspector<inspect_lu_trsm>);

}  // namespace
}  // namespace tileyard
