// Row interchanges within a column of tiles.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "kernels/tile/shapes/block.h"

namespace tileyard {

// One above the other. All but the last have one height.
template <class T>
std::vector<Block<T>> blocks_of(Tiles<T> column) {
  std::vector<Block<T>> blocks;
  blocks.reserve(column.size());
  for (Index i = 0; i < column.size(); ++i) blocks.emplace_back(column[i]);
  return blocks;
}

// A list of interchanges, resolved to addresses once and then applied column by column. One thread makes it.
template <class T>
class RowSwaps {
 public:
  explicit RowSwaps(std::span<const Block<T>> column) : column_(column) {}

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
    const Block<T>& block = column_[i / column_[0].rows];
    return {block.data + i % column_[0].rows, block.ld};
  }

  std::span<const Block<T>> column_;
  std::vector<std::pair<Row, Row>> swaps_;
};

}  // namespace tileyard
