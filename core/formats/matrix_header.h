// What a matrix file says about itself before its elements.
#pragma once

#include <tileyard/types.h>

#include <vector>

namespace tileyard {

enum class Symmetry { general, symmetric, skew, hermitian };

struct MatrixHeader {
  Index rows = 0;
  // 1 for a vector.
  Index cols = 0;
  // The file holds a 1-D array.
  bool vector = false;
  ElementType type = ElementType::float64;
  // What the file declares. Readers deliver both triangles all the same, and writers ignore it.
  Symmetry symmetry = Symmetry::general;
  // The shape, if it has more than two dimensions. All but the first make up `cols`, in C order.
  std::vector<Index> extents;
  // How many a coordinate file lists, without their mirror images; -1 for any other file.
  Index entries = -1;

  // The product of the extents must not overflow.
  static MatrixHeader of(const std::vector<Index>& shape, ElementType type) {
    MatrixHeader header{shape.empty() ? 1 : shape[0], 1, shape.size() < 2, type};
    for (std::size_t axis = 1; axis < shape.size(); ++axis) header.cols *= shape[axis];
    if (shape.size() > 2) header.extents = shape;
    return header;
  }

  std::vector<Index> shape() const {
    if (!extents.empty()) return extents;
    return vector ? std::vector{rows} : std::vector{rows, cols};
  }

  // A double, because a file may claim more than 64 bits hold.
  double bytes() const {
    return static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(size_of(type));
  }
};

}  // namespace tileyard
