// Rectangles of elements: cutting them along tiles, and copying them between orders.
#pragma once

#include <cstddef>

#include "core/layout/layout.h"

namespace tileyard {

// Placed within a whole array, from 0.
struct Rectangle {
  Index row = 0;
  Index col = 0;
  Index rows = 0;
  Index cols = 0;

  Index size() const { return rows * cols; }
  bool operator==(const Rectangle&) const = default;
};

inline Rectangle transposed(const Rectangle& r) { return {r.col, r.row, r.cols, r.rows}; }

// Safe for any numbers, such as those in a request.
inline bool contains(const Layout& layout, const Rectangle& r) {
  return r.row >= 0 && r.col >= 0 && r.rows >= 0 && r.cols >= 0 && r.rows <= layout.rows() - r.row &&
         r.cols <= layout.cols() - r.col;
}

// Calls visit(i, j, piece) for each tile that `area` touches, stored or not, column by column.
template <class Visit>
void for_each_piece(const Layout& layout, const Rectangle& area, const Visit& visit) {
  const Index height = layout.info().tile_height;
  const Index width = layout.info().tile_width;
  for (Index col = area.col; col < area.col + area.cols && area.rows > 0; col = (col / width + 1) * width) {
    for (Index row = area.row; row < area.row + area.rows; row = (row / height + 1) * height) {
      visit(row / height, col / width,
            Rectangle{row, col, std::min(height - row % height, area.row + area.rows - row),
                      std::min(width - col % width, area.col + area.cols - col)});
    }
  }
}

// Elements from one row to the next, and from one column to the next.
struct Strides {
  Index row;
  Index col;

  static Strides packed(Index rows, Index cols, bool column_major) {
    return column_major ? Strides{1, rows} : Strides{cols, 1};
  }
  Index offset(Index i, Index j) const { return i * row + j * col; }
};

// Copies rows x cols elements. Neither side needs to be aligned.
void copy_elements(ElementType type, Index rows, Index cols, const std::byte* from, Strides from_strides,
                   std::byte* to, Strides to_strides);

// Makes `data`, which holds `area` of an array with this structure, what the full matrix has there. Where the
// structure stores nothing, it writes zeros; for a symmetric array it takes the element (j, i) from `mirror`,
// which holds the transposed area, and conjugates it.
void complete_structure(ElementType type, Structure structure, const Rectangle& area, std::byte* data,
                        Strides strides, const std::byte* mirror, Strides mirror_strides);

}  // namespace tileyard
