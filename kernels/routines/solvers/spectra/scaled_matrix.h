// A matrix times a power of two that keeps its products far from overflow and underflow. It is not copied.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The routine's flow owns it. Blocks are one tile wide, and their tiles are as high as the matrix's.
class ScaledMatrix {
 public:
  // `a` is floating-point, cut every `tile` rows and columns, and not replicated. With `hermitian`, products
  // use its lower triangle, so that the rounding errors in the other cannot hold up an iteration. Waits for
  // the largest element, and fails unless it is finite.
  ScaledMatrix(Flow& flow, Array a, Index tile, bool hermitian);

  const Array& unscaled() const { return a_; }
  // The matrix is 2 to this power times the scaled one.
  int exponent() const { return exponent_; }

  ArraySpec block_spec(Index rows, Index cols) const;
  // A new block.
  Array times(Trans trans, const Array& block) const;
  // ‖ |Aᴴ| |x| ‖₂ for each column x of the block. Rounding in Aᴴ x is about ε times that.
  Array product_sizes(const Array& block) const;
  // Scales a copy of the matrix in place.
  void scale(const Array& copy) const;

 private:
  template <class Visit>
  void for_each_tile_of_adjoint(const Visit& visit) const;
  ty_tile_range diagonal_tile(Index i) const;
  void scale_by_root(const Array& x) const;

  Flow& flow_;
  Array a_;
  Index tile_;
  int exponent_ = 0;             // even, since the whole factor may not fit the type where its root does
  std::vector<Array> diagonal_;  // of a Hermitian matrix: its diagonal tiles but the last, and the last
};

}  // namespace tileyard
