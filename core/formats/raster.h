// Cutting a run of elements, in row or column order, into rectangles.
#pragma once

#include <algorithm>

#include "core/formats/matrix_reader.h"

namespace tileyard {

// Goes through an area in storage order: by whole rows (or columns), or by pieces of one that is too long.
class Raster {
 public:
  Raster() = default;
  Raster(const Rectangle& area, bool column_major, ElementType type)
      : area_(area), column_major_(column_major), element_size_(size_of(type)) {}

  bool done() const { return area_.rows == 0 || area_.cols == 0 || line_ == lines(); }

  // Makes `chunk` the next block, with room for its elements.
  void advance(MatrixChunk& chunk) {
    const Index most = kMatrixChunkBytes / element_size_;
    const Index length = std::min(line_length() - offset_, most);
    const Index count = length == line_length() ? std::min(lines() - line_, most / length) : 1;
    chunk.kind = MatrixChunk::Kind::block;
    chunk.column_major = column_major_;
    chunk.area = column_major_ ? Rectangle{area_.row + offset_, area_.col + line_, length, count}
                               : Rectangle{area_.row + line_, area_.col + offset_, count, length};
    chunk.data.resize(length * count * element_size_);
    offset_ = (offset_ + length) % line_length();
    if (offset_ == 0) line_ += count;
  }

 private:
  Index lines() const { return column_major_ ? area_.cols : area_.rows; }
  Index line_length() const { return column_major_ ? area_.rows : area_.cols; }

  Rectangle area_;
  bool column_major_ = false;
  Index element_size_ = 1;
  Index line_ = 0;
  Index offset_ = 0;
};

}  // namespace tileyard
