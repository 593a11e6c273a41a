// A view of a column-major matrix, which unlike a tile may be part of a larger one.
#pragma once

#include <tileyard/tile.h>

namespace tileyard {

template <class T>
struct Block {
  Block(T* first, Index height, Index width, Index leading)
      : data(first), rows(height), cols(width), ld(leading) {}
  // NOLINTBEGIN(google-explicit-constructor)
  template <class U>
    requires std::is_convertible_v<U*, T*>
  Block(const Tile<U>& tile) : Block(tile.data(), tile.rows(), tile.cols(), tile.rows()) {}
  template <class U>
    requires std::is_same_v<const U, T>
  Block(const Block<U>& writable) : Block(writable.data, writable.rows, writable.cols, writable.ld) {}
  // NOLINTEND(google-explicit-constructor)

  T& operator()(Index i, Index j) const { return data[i + j * ld]; }
  T* column(Index j) const { return data + j * ld; }
  // The `height` x `width` elements from (i, j) on.
  Block part(Index i, Index j, Index height, Index width) const { return {column(j) + i, height, width, ld}; }

  T* data;
  Index rows, cols, ld;
};

}  // namespace tileyard
