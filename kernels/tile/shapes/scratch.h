// A block of a kernel's own, no larger than a few of its tiles.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/tile/shapes/block.h"

namespace tileyard {

// It starts as zeros.
template <class T>
class Scratch : public Block<T> {
 public:
  Scratch(Index height, Index width) : Block<T>(nullptr, height, width, height), elements_(height * width) {
    this->data = elements_.data();
  }
  Scratch(Scratch&&) noexcept = default;
  Scratch& operator=(Scratch&&) noexcept = default;

 private:
  std::vector<T> elements_;
};

// Into the corner of `to`.
template <class T>
void copy_block(Block<const T> from, Block<T> to) {
  for (Index j = 0; j < from.cols; ++j) std::copy_n(from.column(j), from.rows, to.column(j));
}

}  // namespace tileyard
