// A range of tiles as one matrix, whose elements count from the corner of the range.
#pragma once

#include <tileyard/tile.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace tileyard {

// `count` elements from (row, col), going down or to the right.
struct Run {
  Index row;
  Index col;
  Index count;
  bool down;
};

// A view, valid while the kernel runs. The range is not empty.
template <class T>
class Slab {
 public:
  template <class Any>
  explicit Slab(Tiles<Any> tiles)
      : tile_rows_(tiles.tile_rows()),
        tile_height_(tiles[0].array().tile_height),
        tile_width_(tiles[0].array().tile_width) {
    tiles_.reserve(tiles.size());
    for (Index k = 0; k < tiles.size(); ++k) tiles_.emplace_back(tiles[k].raw());
  }

  Index rows() const { return (tile_rows_ - 1) * tile_height_ + tiles_.back().rows(); }
  Index cols() const { return tiles_.back().first_col() + tiles_.back().cols() - tiles_.front().first_col(); }

  void read(const Run& run, std::remove_const_t<T>* to) const {
    for_each_piece(run, [&](const T* from, Index step, Index count) {
      if (step == 1) std::memcpy(to, from, count * sizeof(T));
      for (Index k = 0; step != 1 && k < count; ++k) to[k] = from[k * step];
      to += count;
    });
  }

  // Takes every `from_step`th element, times `scale`.
  void write(const Run& run, const T* from, Index from_step, Real<T> scale) const {
    for_each_piece(run, [&](T* to, Index step, Index count) {
      for (Index k = 0; k < count; ++k) to[k * step] = from[k * from_step] * scale;
      from += count * from_step;
    });
  }

  // For short runs that lie far apart, which the processor does not foresee.
  void prefetch(const Run& run) const {
    constexpr Index kCacheLine = 64 / sizeof(T);
    for_each_piece(run, [](const T* from, Index step, Index count) {
      for (Index k = 0; step == 1 && k < count; k += kCacheLine) __builtin_prefetch(from + k);
    });
  }

 private:
  // Calls visit(first, step, count) for the run's part in each tile.
  template <class Visit>
  void for_each_piece(const Run& run, const Visit& visit) const {
    const Tile<T>* tile = &tiles_[run.row / tile_height_ + run.col / tile_width_ * tile_rows_];
    Index i = run.row % tile_height_;
    Index j = run.col % tile_width_;
    for (Index left = run.count;; tile += run.down ? 1 : tile_rows_) {
      const Index count = std::min(left, run.down ? tile->rows() - i : tile->cols() - j);
      visit(&(*tile)(i, j), run.down ? 1 : tile->rows(), count);
      if ((left -= count) == 0) return;
      (run.down ? i : j) = 0;
    }
  }

  Index tile_rows_, tile_height_, tile_width_;
  std::vector<Tile<T>> tiles_;
};

}  // namespace tileyard
