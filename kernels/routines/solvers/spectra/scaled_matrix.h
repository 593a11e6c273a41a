// A dense matrix as an operator. It is not copied.
#pragma once

#include "kernels/routines/solvers/spectra/operator.h"

namespace tileyard {

class ScaledMatrix final : public Operator {
 public:
  // `a` is floating-point, cut every `tile` rows and columns, and not replicated. With `hermitian`, products
  // use its lower triangle, so that the rounding errors in the other cannot hold up an iteration. Waits for
  // the largest element, and fails unless it is finite.
  ScaledMatrix(Flow& flow, const Array& a, Index tile, bool hermitian);

  const Array& unscaled() const { return a_; }
  Array times(Trans trans, const Array& block) const override;
  Array product_sizes(const Array& block) const override;
  double small_line(bool rows_too) const override;

 private:
  template <class Visit>
  void for_each_tile_of_adjoint(const Visit& visit) const;
  ty_tile_range diagonal_tile(Index i) const;

  Flow& flow_;
  Array a_;
  std::vector<Array> diagonal_;  // of a Hermitian matrix: its diagonal tiles but the last, and the last
};

}  // namespace tileyard
