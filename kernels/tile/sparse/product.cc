// Some rows of a sparse matrix, times one column of tiles.
//
// A strip of B, a few columns wide, is interleaved so that each entry of A takes a few vector operations on
// neighbouring numbers. Every path adds a row's terms in the same order, and so gives the same bits.
#include <tileyard/subtasks.h>

#include <array>

#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/sparse/compressed_rows.h"

namespace tileyard::sparse {
namespace {

// Rows that are transposed at once, between a strip and tiles.
constexpr Index kBlockRows = 64;
// A strip is on the heap, once for each worker.
constexpr Index kMostStripBytes = Index{32} << 20;

// One row of a strip.
template <class T>
struct alignas(64) Lanes {
  static constexpr Index kCount = 128 / sizeof(T);
  std::array<T, kCount> of{};
};

// The columns from `first` on of one column of tiles, by the whole array's rows.
template <class T>
struct Strip {
  Tiles<T> tiles;
  Index first;
  Index width;

  // Calls visit(row, rows, element, ld) for blocks of rows that cover those from `begin` up to `end`.
  template <class Visit>
  void for_each_block(Index begin, Index end, const Visit& visit) const {
    for (Index row = begin; row < end;) {
      const Tile<T> tile = tiles[(row - tiles[0].first_row()) / tiles[0].array().tile_height];
      const Index rows = std::min({kBlockRows, end - row, tile.first_row() + tile.rows() - row});
      visit(row, rows, &tile(row - tile.first_row(), first), tile.rows());
      row += rows;
    }
  }
};

template <class T>
struct Rows {
  Pattern pattern;
  Chunks<const T> values;
  Index first;
  Index last;
};

template <class T>
TILEYARD_VECTORISED void multiply_block(const Rows<T>& a, Index row, Index rows, const Lanes<T>* strip,
                                        Lanes<T>* block) {
  const Index least = a.pattern.least_column();
  for (Index i = 0; i < rows; ++i) {
    Lanes<T> sum;
    for (Index k = a.pattern.begin(row + i), end = a.pattern.end(row + i); k < end;) {
      const Index count = std::min(end, a.values.end_of_tile(k)) - k;
      const Vertex* columns = &a.pattern.column(k);
      const T* values = &a.values[k];
      for (Index e = 0; e < count; ++e) {
        const Lanes<T>& b = strip[columns[e] - least];
        const T value = values[e];
#pragma GCC unroll 32  // so that the sums stay in registers
        for (Index lane = 0; lane < Lanes<T>::kCount; ++lane) sum.of[lane] += value * b.of[lane];
      }
      k += count;
    }
#pragma GCC unroll 32
    for (Index lane = 0; lane < Lanes<T>::kCount; ++lane) block[i].of[lane] = sum.of[lane];
  }
}

template <class T>
void multiply_interleaved(const Rows<T>& a, const Strip<const T>& b, const Strip<T>& c) {
  const Index least = a.pattern.least_column();
  std::vector<Lanes<T>> strip(a.pattern.column_end() - least);
  b.for_each_block(least, a.pattern.column_end(), [&](Index row, Index rows, const T* from, Index ld) {
    for (Index lane = 0; lane < b.width; ++lane) {
      for (Index i = 0; i < rows; ++i) strip[row - least + i].of[lane] = from[i + lane * ld];
    }
  });
  std::array<Lanes<T>, kBlockRows> block;
  c.for_each_block(a.first, a.last, [&](Index row, Index rows, T* to, Index ld) {
    multiply_block(a, row, rows, strip.data(), block.data());
    for (Index lane = 0; lane < c.width; ++lane) {
      for (Index i = 0; i < rows; ++i) to[i + lane * ld] = block[i].of[lane];
    }
  });
}

template <class T>
void multiply_in_place(const Rows<T>& a, const Strip<const T>& b, const Strip<T>& c) {
  std::vector<std::pair<const T*, Index>> tiles(b.tiles.size());
  for (Index t = 0; t < b.tiles.size(); ++t) tiles[t] = {b.tiles[t].column(b.first), b.tiles[t].rows()};
  const auto height = static_cast<std::uint32_t>(tiles.empty() ? 1 : tiles[0].second);
  c.for_each_block(a.first, a.last, [&](Index row, Index rows, T* to, Index ld) {
    for (Index i = 0; i < rows; ++i) {
      Lanes<T> sum;
      for (Index k = a.pattern.begin(row + i); k < a.pattern.end(row + i); ++k) {
        const auto column = static_cast<std::uint32_t>(a.pattern.column(k));
        const auto [tile, stride] = tiles[column / height];
        const T value = a.values[k];
        for (Index lane = 0; lane < b.width; ++lane)
          sum.of[lane] += value * tile[column % height + lane * stride];
      }
      for (Index lane = 0; lane < c.width; ++lane) to[i + lane * ld] = sum.of[lane];
    }
  });
}

Index row_end(const TileShape& tile) { return tile.first_row() + tile.rows(); }

template <class T>
void sparse_gemm(Task task, Tile<const Index> indptr, Tiles<const Vertex> indices, Tiles<const T> data,
                 Tiles<const T> b, Tiles<T> c) {
  const Index first = c[0].first_row(), last = row_end(c[c.size() - 1]);
  const Rows<T> a{Pattern(indptr, indices, first, last, b.size() == 0 ? 0 : row_end(b[b.size() - 1])),
                  Chunks<const T>(data), first, last};
  a.values.require_cut_like(a.pattern.columns());
  const Index reach = a.pattern.column_end() - a.pattern.least_column();
  const bool repays =
      reach * Index{sizeof(Lanes<T>)} <= kMostStripBytes && reach <= indptr[last] - indptr[first];
  const Index cols = c[0].cols(), lanes = Lanes<T>::kCount;
  parallel_for(task, 0, (cols + lanes - 1) / lanes, [&](Index strip) {
    if (task.stopping()) return;
    const Index col = strip * lanes, width = std::min(lanes, cols - col);
    (repays && width >= 4 ? multiply_interleaved<T> : multiply_in_place<T>)(a, {b, col, width},
                                                                            {c, col, width});
  });
}

// The flops assume that the rows hold the average number of entries.
double inspect_product(TileShape indptr, TileShapes /*indices*/, TileShapes data, TileShapes b,
                       TileShapes c) {
  require_fit(c.size() > 0 && c.tile_cols() == 1 && row_end(c[c.size() - 1]) < indptr.size() &&
              (b.size() == 0 || (b.tile_cols() == 1 && b[0].first_row() == 0 && b[0].cols() == c[0].cols())));
  if (data.size() == 0) return 0;
  const Index rows = row_end(c[c.size() - 1]) - c[0].first_row();
  return flops(c[0],
               2 * volume(data[0].array().rows, rows, c[0].cols()) / static_cast<double>(indptr.size() - 1));
}

TILEYARD_GENERIC_KERNEL(sparse_gemm, .parameters = "indptr, indices, data, B, C",
                        .summary = "C = A B, for the rows of a sparse A in which the tiles of C lie.",
                        .inspect = inspector<inspect_product>);

}  // namespace
}  // namespace tileyard::sparse
