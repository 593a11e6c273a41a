// The small dense problem of a subspace method:  H = L diag(values) Rᴴ.
#pragma once

#include <span>
#include <vector>

#include "kernels/tile/shapes/block.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {

// LAPACK leaves an error of ε ‖H‖ in every residual, which is all of a small value. So the vectors of the
// last cycle that have nearly converged are kept from it. Jacobi rotations then correct them, each by an
// error that is small beside its own residual. One task owns it.
template <class T>
class ProjectedProblem {
 public:
  // All blocks have one order, and H is destroyed. For a Hermitian H, of which the lower triangle counts,
  // `left` is `right`. `work` has the size that lapack_spectra.h gives.
  ProjectedProblem(Block<T> h, Block<T> left, Block<T> right, std::span<T> work);

  // The basis begins with the `known` vectors of the last cycle. `sizes` is empty, or has ‖ |A| |v| ‖ for
  // each of them. Returns whether LAPACK converged.
  bool solve(Index known, std::span<const double> sizes, Which which);

  // In no order. The vectors of value j are column j of L and of R.
  double value(Index j) const { return std::real(h_(j, j)); }
  void copy_left(Index j, T* to) const;
  void copy_right(Index j, T* to) const;

 private:
  bool hermitian() const { return left_.data == right_.data; }
  double coupling(Index i, Index j) const { return std::max(std::abs(h_(i, j)), std::abs(h_(j, i))); }

  // The rounding error in an element of H that comes from a product of this size.
  double noise_in(double size) const;
  bool is_small_and_graded() const;
  bool rotate_until_diagonal();
  void move_settled_to_front(Index known);
  bool decompose_the_rest(Which which, double noise);
  void transform_borders();
  void make_diagonal_positive();
  bool sweep(std::span<const double> sizes);
  void annihilate(Index p, Index q, double negligible_angle);

  Block<T> h_, left_, right_;
  std::span<T> work_;
  Index order_;
  Index settled_ = 0;
  std::vector<Index> origin_;  // the basis vector of each row and column
};

}  // namespace tileyard
