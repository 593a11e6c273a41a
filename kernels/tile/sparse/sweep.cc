// Substitution with the columns of a sparse Cholesky factor that lie in one page.
#include <tileyard/kernel.h>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/sparse/front.h"

namespace tileyard::sparse {
namespace {

// Some columns of the factor from their diagonal down, and the rows of the right-hand side that they touch.
template <class T>
struct Columns {
  Block<const T> values;
  std::span<const Vertex> rows;
};

// Forward:  x₁ = L₁₁⁻¹ x₁,  x₂ -= L₂₁ x₁.  Backward:  x₁ = L₁₁⁻ᴴ (x₁ - L₂₁ᴴ x₂).
template <class T>
void substitute(const Columns<T>& l, Block<T> x, bool forward, std::vector<T>& room) {
  const Index height = l.values.rows, width = l.values.cols, below = height - width;
  room.resize(std::max<std::size_t>(room.size(), height * x.rows));
  const Block<T> gathered(room.data(), height, x.rows, height);
  for (Index i = 0; i < height; ++i) {
    const T* const row = x.column(l.rows[i]);
    for (Index j = 0; j < x.rows; ++j) gathered(i, j) = row[j];
  }
  const Block<const T> l11 = l.values.part(0, 0, width, width), l21 = l.values.part(width, 0, below, width);
  const Block<T> x1 = gathered.part(0, 0, width, x.rows), x2 = gathered.part(width, 0, below, x.rows);
  if (!forward && below > 0) blas::gemm<T>(Trans::c, Trans::n, -1, l21, x2, 1, x1);
  blas::trsm<T>(Side::left, Uplo::lower, forward ? Trans::n : Trans::c, Diag::nonunit, 1, l11, x1);
  if (forward) blas::gemm<T>(Trans::n, Trans::n, -1, l21, x1, 1, x2);
  for (Index i = 0; i < (forward ? height : width); ++i) {
    T* const row = x.column(l.rows[i]);
    for (Index j = 0; j < x.rows; ++j) row[j] = gathered(i, j);
  }
}

// X is a vector, or else transposed, so that the elements of one row lie together. It has all rows, in the
// matrix's own numbering.
template <class T>
void sparse_sweep(Tile<const Index> table, Tile<const Vertex> rows, Tile<const Vertex> order,
                  Tile<const T> page, Tile<T> side, Index tile, Sweep sweep) {
  const Index n = order.size();
  require_fit((side.cols() == n || (side.cols() == 1 && side.rows() == n)) && tile > 0 && tile <= kMostRows);
  const Block<T> x(side.data(), side.size() / n, n, side.size() / n);
  const std::span<const Front> fronts = fronts_in(table);
  const Index begin = page.first_row(), end = begin + page.rows(), page_size = page.array().tile_height;
  const auto before = [&](Index offset) {
    return std::ranges::partition_point(fronts, [&](const Front& f) { return f.values_start < offset; }) -
           fronts.begin();
  };
  const Index first = std::max<Index>(before(begin + 1) - 1, 0), last = before(end);
  std::vector<Piece> pieces;
  std::vector<Vertex> own_rows;
  std::vector<T> room;
  for (Index step = 0; step < last - first; ++step) {
    const Front& front = fronts[sweep == Sweep::backward ? last - 1 - step : first + step];
    require_fit(front.lies_within(order.size(), rows.size()) && front.height <= page_size);
    own_rows.clear();
    for (Index i = 0; i < front.height; ++i) {
      const Vertex row = rows[front.rows_start + i];
      require_fit(row >= 0 && row < n && order[row] >= 0 && order[row] < n);
      own_rows.push_back(order[row]);
    }
    pieces.clear();
    for_each_piece(front, tile, page_size, [&](const Piece& piece) {
      if (piece.offset >= begin && piece.offset + piece.cols * piece.ld <= end) pieces.push_back(piece);
    });
    if (sweep == Sweep::backward) std::ranges::reverse(pieces);
    for (const Piece& piece : pieces) {
      const Columns<T> l{
          {&page[piece.offset - begin + piece.column], piece.ld - piece.column, piece.cols, piece.ld},
          std::span(own_rows).subspan(piece.start + piece.column)};
      if (sweep == Sweep::diagonal) {
        for (Index j = 0; j < piece.cols; ++j) x(0, l.rows[j]) = l.values(j, j);
      } else {
        substitute(l, x, sweep == Sweep::forward, room);
      }
    }
  }
}

double inspect_sweep(TileShape /*table*/, TileShape /*rows*/, TileShape order, TileShape page, TileShape x) {
  return flops(x, 2 * volume(page.rows(), x.size() / order.size(), 1));
}

TILEYARD_GENERIC_KERNEL(
    sparse_sweep, .parameters = "fronts, rows, order, values, X, tile, sweep",
    .summary = "Substitutes with one tile of a sparse Cholesky factor, or copies its pivots.",
    .inspect = inspector<inspect_sweep>);

}  // namespace
}  // namespace tileyard::sparse
