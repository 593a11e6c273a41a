// What a matrix file says about itself before its elements.
#pragma once

#include <tileyard/types.h>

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

  // A double, because a file may claim more than 64 bits hold.
  double bytes() const {
    return static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(size_of(type));
  }
};

}  // namespace tileyard
