// The order in which a stream goes through an area, block by block.
#pragma once

#include <limits>

#include "core/layout/rectangle.h"

namespace tileyard {

inline constexpr Index kWholeLines = std::numeric_limits<Index>::max();

// How much of a row (or column) a stream may take at once, if an agent with so much memory is to keep all the
// tiles that this crosses. Longer lines would bring each tile from the disk again for every line.
inline Index longest_strip(const Layout& layout, bool column_major, Index memory) {
  if (layout.rows() == 0 || layout.cols() == 0) return kWholeLines;
  const Index side = column_major ? layout.info().tile_height : layout.info().tile_width;
  return side * std::max<Index>(memory / 4 / layout.tile_bytes(0, 0), 1);
}

// The area is cut across its lines into strips. Within each, a block has several whole lines, or a piece of
// one that is too long.
class BlockOrder {
 public:
  BlockOrder() = default;
  // A block has at most `most` elements.
  BlockOrder(const Rectangle& area, bool column_major, Index most, Index strip = kWholeLines)
      : lines_(column_major ? transposed(area) : area),
        column_major_(column_major),
        most_(most),
        strip_(strip) {}

  bool column_major() const { return column_major_; }
  bool done() const { return lines_.rows == 0 || lines_.cols == 0; }

  // Needs !done().
  Rectangle next() {
    const Index width = std::min(strip_, lines_.cols), length = std::min(width - offset_, most_);
    const Index count = length == width ? std::min(lines_.rows - line_, most_ / length) : 1;
    const Rectangle block{lines_.row + line_, lines_.col + offset_, count, length};
    offset_ = (offset_ + length) % width;
    if (offset_ == 0) line_ += count;
    if (line_ == lines_.rows) {
      line_ = 0;
      lines_.col += width;
      lines_.cols -= width;
    }
    return column_major_ ? transposed(block) : block;
  }

 private:
  Rectangle lines_;  // from the present strip on, with the lines as rows
  bool column_major_ = false;
  Index most_ = 1;
  Index strip_ = kWholeLines;
  Index line_ = 0;
  Index offset_ = 0;
};

}  // namespace tileyard
