// The diagonal tiles of an array that stores one triangle, whose other halves mean nothing.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/tile/shapes/block.h"

namespace tileyard {

inline bool is_half_stored(const TileShape& a) {
  return a.structure() != Structure::full && a.first_row() == a.first_col();
}

// The rows of column j that mean something.
struct RowRange {
  Index begin;
  Index end;
};
inline RowRange meaningful_rows(const TileShape& a, Index j) {
  if (!is_half_stored(a)) return {0, a.rows()};
  if (a.structure() == Structure::upper) return {0, std::min(j + 1, a.rows())};
  return {std::min(j, a.rows()), a.rows()};
}

// What stands across the diagonal of a symmetric array: the conjugate, except that a zero imaginary part is
// +0. A real matrix that was made complex then lies on the same side of every branch cut in both its halves.
template <class T>
T mirror_image(T x) {
  if constexpr (is_complex(type_of<T>))
    return {x.real(), x.imag() == 0 ? 0 : -x.imag()};
  else
    return x;
}

// Writes the other half of a diagonal tile: zeros, or the mirror image.
template <class T>
void complete(Block<T> a, Structure structure) {
  for (Index j = 0; j < a.cols; ++j) {
    const Index above = std::min(j, a.rows);
    if (structure == Structure::symmetric) {
      for (Index i = 0; i < above; ++i) a(i, j) = mirror_image(a(j, i));
    } else if (structure == Structure::lower) {
      std::fill_n(a.column(j), above, T(0));
    } else if (structure == Structure::upper && j < a.rows) {
      std::fill(a.column(j) + j + 1, a.column(j) + a.rows, T(0));
    }
  }
}

// Every element that a tile stands for. Only a half-stored tile is copied.
template <class T>
class Dense {
 public:
  explicit Dense(Tile<const T> tile) : block_(tile) {
    if (!is_half_stored(tile)) return;
    copy_ = std::make_unique_for_overwrite<T[]>(tile.size());
    std::ranges::copy(tile, copy_.get());
    complete(Block<T>(copy_.get(), tile.rows(), tile.cols(), tile.rows()), tile.structure());
    block_.data = copy_.get();
  }
  Dense(const Dense&) = delete;
  Dense& operator=(const Dense&) = delete;

  const Block<const T>& block() const { return block_; }

 private:
  Block<const T> block_;
  std::unique_ptr<T[]> copy_;
};

// Calls visit(i, j) for the elements of a tile that lie on the diagonal of its array.
template <class Visit>
void for_each_on_diagonal(const TileShape& a, const Visit& visit) {
  const Index shift = a.first_col() - a.first_row();
  for (Index j = std::max<Index>(0, -shift); j < a.cols() && j + shift < a.rows(); ++j) visit(j + shift, j);
}

}  // namespace tileyard
