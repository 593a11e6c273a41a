// Sparse matrices, and pencils of them, as operators.
#pragma once

#include <cmath>

#include "kernels/routines/solvers/spectra/operator.h"
#include "kernels/routines/sparse/factor.h"

namespace tileyard {

class SparseOperator final : public Operator {
 public:
  // Waits for the largest element, and fails unless it is finite.
  SparseOperator(Flow& flow, const sparse::Matrix& a, Index tile, bool hermitian);

  Array times(Trans trans, const Array& block) const override;
  Array product_sizes(const Array& block) const override;
  double small_line(bool rows_too) const override;

 private:
  // |A| |X|, in float64.
  Array magnitudes(sparse::Matrix a, const Array& x) const;

  Flow& flow_;
  sparse::Matrix a_, adjoint_;
};

// L⁻¹ A L⁻ᴴ, where B = L Lᴴ. It has the eigenvalues of A v = λ B v, and the eigenvectors Lᴴ v.
class SparsePencil final : public Operator {
 public:
  // `a` is Hermitian, and outlives this. B is 2 to the power `b_exponent` times the matrix that was factored.
  SparsePencil(Flow& flow, const Operator& a, sparse::Factor b, int b_exponent);

  Array times(Trans trans, const Array& block) const override;
  Array product_sizes(const Array& block) const override;
  double small_line(bool /*rows_too*/) const override { return HUGE_VAL; }
  // L⁻ᴴ Y, for the factor of the scaled B.
  Array vectors(const Array& y) const { return swept(y, sparse::Sweep::backward); }

 private:
  Array swept(const Array& x, sparse::Sweep which) const;

  Flow& flow_;
  const Operator& a_;
  sparse::Factor b_;
};

// A copy that is 2 to that power too small.
sparse::Matrix scaled_down(Flow& flow, sparse::Matrix a, int exponent);

}  // namespace tileyard
