// Cutting a run of elements, in row or column order, into chunks.
#pragma once

#include "core/formats/matrix_reader.h"
#include "core/layout/block_order.h"

namespace tileyard {

class Raster {
 public:
  Raster() = default;
  Raster(const Rectangle& area, bool column_major, ElementType type, Index strip = kWholeLines)
      : element_size_(size_of(type)), order_(area, column_major, kMatrixChunkBytes / element_size_, strip) {}

  bool done() const { return order_.done(); }

  // Makes `chunk` the next block, with room for its elements.
  void advance(MatrixChunk& chunk) {
    chunk.kind = MatrixChunk::Kind::block;
    chunk.column_major = order_.column_major();
    chunk.area = order_.next();
    chunk.data.resize(chunk.area.size() * element_size_);
  }

 private:
  Index element_size_ = 1;
  BlockOrder order_;
};

}  // namespace tileyard
