// Row interchanges within a column of tiles.
#pragma once

#include <tileyard/tile.h>

#include <utility>
#include <vector>

namespace tileyard {

// A list of interchanges, resolved to addresses once and then applied column by column. One thread owns it.
template <class T>
class RowSwaps {
 public:
  explicit RowSwaps(Tiles<T> column) : column_(column), height_(column[0].array().tile_height) {}

  // Rows count from the top of the range.
  void add(Index a, Index b) {
    if (a != b) swaps_.emplace_back(row(a), row(b));
  }

  // To the columns from `begin` up to `end`.
  void apply(Index begin, Index end) const {
    for (Index j = begin; j < end; ++j) {
      const Index next = j + 1 < end ? j + 1 : j;
      for (const auto& [a, b] : swaps_) {
        __builtin_prefetch(&b[next], 1);
        std::swap(a[j], b[j]);
      }
    }
  }

 private:
  struct Row {
    T& operator[](Index j) const { return first[j * step]; }
    T* first;
    Index step;
  };

  Row row(Index i) const {
    const Tile<T> tile = column_[i / height_];
    return {tile.data() + i % height_, tile.rows()};
  }

  Tiles<T> column_;
  Index height_;
  std::vector<std::pair<Row, Row>> swaps_;
};

}  // namespace tileyard
