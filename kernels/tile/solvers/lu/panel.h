// The LU factorisation of a tall matrix that lies in blocks, one above the other.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/solvers/lu/handles.h"
#include "kernels/tile/solvers/lu/row_swaps.h"

namespace tileyard {

// Recursion on halves of the columns leaves nearly all the work to gemm, on the blocks where they lie.
// All else waits for a panel, so idle workers may take a share.
// Rows and columns count from the panel's corner, and every pivot ends in the top block.
template <class T>
class Panel {
 public:
  Panel(Task task, std::vector<Block<T>> blocks, Index* pivots, bool pivot)
      : task_(task),
        blocks_(std::move(blocks)),
        top_(blocks_[0]),
        rows_((std::ssize(blocks_) - 1) * top_.rows + blocks_.back().rows),
        pivots_(pivots),
        pivot_(pivot) {}

  void factor(Index begin, Index end) {
    if (end - begin <= kStripWidth) return factor_strip(begin, end);
    const Index middle = begin + ((end - begin) / 2 + kStripWidth - 1) / kStripWidth * kStripWidth;
    factor(begin, middle);
    update(begin, middle, end);
    factor(middle, end);
    const RowSwaps<T> later = swaps(middle, end);
    shared::Pieces(middle - begin, kFlopsOfASwap * (end - middle), kStripWidth)
        .share(task_, [&](Index first, Index count) { later.apply(begin + first, begin + first + count); });
  }

  // Eliminates the factored columns [begin, middle) from [middle, end).
  void update(Index begin, Index middle, Index end) {
    const Index done = middle - begin;
    const RowSwaps<T> earlier = swaps(begin, middle);
    const Block<T> u = top_.part(begin, middle, done, end - middle);
    shared::Pieces(u.cols, done * (done + kFlopsOfASwap), 48).share(task_, [&](Index first, Index count) {
      earlier.apply(middle + first, middle + first + count);
      blas::trsm<T>(Side::left, Uplo::lower, Trans::n, Diag::unit, 1, top_.part(begin, begin, done, done),
                    u.part(0, first, done, count));
    });
    shared::Pieces(rows_ - middle, 2 * u.rows * u.cols, 128).share(task_, [&](Index first, Index count) {
      for_each_part(middle + first, count, [&](Block<T> part) {
        blas::gemm<T>(Trans::n, Trans::n, -1, part.part(0, begin, part.rows, done), u, 1,
                      part.part(0, middle, part.rows, u.cols));
      });
    });
  }

 private:
  // Columns that are factored together, which should stay in the cache.
  static constexpr Index kStripWidth = 16;
  // What could be computed in the time that two elements take to change places.
  static constexpr Index kFlopsOfASwap = 200;

  // Calls visit(part) for what each block holds of these rows.
  template <class Visit>
  void for_each_part(Index first, Index count, const Visit& visit) const {
    for (Index row = first; row < first + count;) {
      const Block<T>& block = blocks_[row / top_.rows];
      const Index within = row % top_.rows, rows = std::min(block.rows - within, first + count - row);
      visit(block.part(within, 0, rows, block.cols));
      row += rows;
    }
  }

  RowSwaps<T> swaps(Index begin, Index end) const {
    RowSwaps<T> list(blocks_);
    for (Index r = begin; r < end; ++r) list.add(r, pivots_[r]);
    return list;
  }

  // LAPACK needs the strip in one piece.
  void factor_strip(Index begin, Index end) {
    const Index rows = rows_ - begin, width = end - begin;
    if (blocks_.size() == 1) return factor_block(top_.part(begin, begin, rows, width), begin);
    strip_.resize(rows_ * kStripWidth);
    const Block<T> strip(strip_.data(), rows, width, rows);
    const auto for_each_piece = [&](const auto& visit) {
      Index row = 0;
      for_each_part(begin, rows, [&](Block<T> part) {
        for (Index j = 0; j < width; ++j) visit(part.column(begin + j), &strip(row, j), part.rows);
        row += part.rows;
      });
    };
    for_each_piece([](const T* in_tile, T* in_strip, Index count) { std::copy_n(in_tile, count, in_strip); });
    factor_block(strip, begin);
    for_each_piece([](T* in_tile, const T* in_strip, Index count) { std::copy_n(in_strip, count, in_tile); });
  }

  void factor_block(Block<T> a, Index begin) {
    int chosen[kStripWidth] = {};
    if (pivot_) lapack::getrf<T>(a, chosen);
    for (Index k = 0; !pivot_ && k < a.cols && a(k, k) != T(0); ++k) {
      for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= a(k, k);
      for (Index j = k + 1; j < a.cols; ++j) {
        for (Index i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * a(k, j);
      }
    }
    for (Index k = 0; k < a.cols; ++k) pivots_[begin + k] = begin + (pivot_ ? chosen[k] - 1 : k);
  }

  Task task_;
  std::vector<Block<T>> blocks_;
  Block<T> top_;
  Index rows_;
  Index* pivots_;
  bool pivot_;
  std::vector<T> strip_;
};

// Deals with exact zeros among the first `count` pivots of a panel that starts in column `first` of the
// matrix.
template <class T>
void treat_zero_pivots(Block<T> lu, Index count, ZeroPivot zero, const char* matrix, Index first,
                       bool pivot) {
  for (Index r = 0; r < count && zero != ZeroPivot::keep; ++r) {
    if (lu(r, r) != T(0)) continue;
    lu(r, r) = std::numeric_limits<Real<T>>::quiet_NaN();
    if (zero == ZeroPivot::poison) continue;
    const Index index = first + r + 1;
    throw Error(
        Reason::singular,
        pivot ? concat(matrix, " is singular: pivot ", index, " of its LU factorisation is exactly zero. ",
                       "Look for rows or columns that are empty or repeat others.")
              : concat(matrix, " has no LU factorisation without pivoting: pivot ", index,
                       " is exactly zero. Factor it with pivoting."),
        index);
  }
}

}  // namespace tileyard
