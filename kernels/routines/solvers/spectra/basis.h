// An orthonormal basis that grows by blocks of columns.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The routine's flow owns it. Blocks are one tile wide, and the basis must leave at least a block's room in
// the whole space.
class Basis {
 public:
  // For `blocks` arrays like `block`. Each basis of a routine needs its own seed.
  Basis(Flow& flow, const ArraySpec& block, Index blocks, Index seed);

  // One tile wide. Columns not yet in use are zero.
  const Array& columns() const { return columns_; }

  void clear();

  // Begins again with `x`, whose columns are orthonormal but for rounding, and returns them with that
  // removed. Unlike `extend`, it keeps the digits of their small elements.
  Array restart(const Array& x);

  // Adds, and returns, orthonormal columns that bring `w` into the span; `w` itself is overwritten. Where `w`
  // lies in the span already, the new directions are random.
  Array extend(const Array& w);

 private:
  Array append(Array block);
  Array orthonormalise(const Array& w);

  Flow& flow_;
  Array columns_, coefficients_, noise_;
  Index used_ = 0;
  std::uint64_t seed_;
};

// A new array in a single tile.
Array small_matrix(Flow& flow, const Array& like, Index rows, Index cols);

// Copies a block into the columns of `wide` from `col` on.
void store_block(Flow& flow, const Array& block, const Array& wide, Index col);

}  // namespace tileyard
