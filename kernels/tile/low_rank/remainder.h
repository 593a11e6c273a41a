// S = D - A Bᵀ: a tile of a covariance, less the updates that a left-looking factorisation has for it.
#pragma once

#include "kernels/tile/low_rank/packed_tile.h"
#include "kernels/tile/low_rank/work_area.h"

namespace tileyard::low_rank {

// Updates of low rank only join A and B, since a product with a few vectors costs far less than forming S.
template <class T>
class Remainder {
 public:
  // With `lower`, it is symmetric, and only that triangle of `whole` means anything.
  // No tile of the updates is wider than `cols` or `inner`.
  Remainder(Index rows, Index cols, bool lower, Index inner = 0);

  Index rows() const { return d_.rows; }
  Index cols() const { return d_.cols; }
  // To fill in, before any update.
  Block<T> covariances() const { return d_; }
  // S -= Σ left[k] right[k]ᵀ, with an error of at most `slack` in the Frobenius norm.
  void subtract(Tiles<const Packed> left, Tiles<const Packed> right, double slack);

  // Y = S X, and Y = Xᵀ S.
  void multiply(Block<const T> x, Block<T> y) const;
  void project(Block<const T> x, Block<T> y) const;
  Block<T> whole();

 private:
  void subtract_products(const PackedTile<T>& left, const PackedTile<T>& right, double slack);
  // The next columns of A and B.
  std::pair<Block<T>, Block<T>> more(Index count);

  WorkArea area_;
  Block<T> d_, a_, b_;
  Index used_ = 0;
  const bool lower_;
};

}  // namespace tileyard::low_rank
