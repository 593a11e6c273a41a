#include "kernels/tile/solvers/spectra/projected_problem.h"

#include <limits>
#include <numeric>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/scratch.h"
#include "kernels/tile/shapes/triangle.h"
#include "kernels/tile/solvers/spectra/jacobi_rotation.h"

namespace tileyard {
namespace {

template <class T>
constexpr double kEpsilon = std::numeric_limits<Real<T>>::epsilon();
// In units of ε: well above LAPACK's error in a value.
constexpr double kHandicap = 16;
constexpr int kMostSweeps = 8;

template <class T>
void set_diagonal(Block<T> a, const std::vector<Real<T>>& diagonal) {
  for (Index j = 0; j < a.cols; ++j) {
    std::fill_n(a.column(j), a.rows, T(0));
    a(j, j) = diagonal[j];
  }
}

template <class T>
void replace_by_adjoint(Block<T> a) {
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i <= j; ++i) a(i, j) = conjugate(std::exchange(a(j, i), conjugate(a(i, j))));
  }
}

}  // namespace

template <class T>
ProjectedProblem<T>::ProjectedProblem(Block<T> h, Block<T> left, Block<T> right, std::span<T> work)
    : h_(h), left_(left), right_(right), work_(work), order_(h.rows), origin_(h.rows) {
  std::iota(origin_.begin(), origin_.end(), 0);
  if (hermitian()) complete(h_, Structure::symmetric);
  const std::vector<Real<T>> ones(order_, 1);
  set_diagonal(left_, ones);
  set_diagonal(right_, ones);
}

template <class T>
bool ProjectedProblem<T>::solve(Index known, std::span<const double> sizes, Which which) {
  if (known == 0 && hermitian() && is_small_and_graded()) return rotate_until_diagonal();
  move_settled_to_front(known);
  if (!decompose_the_rest(which, sizes.empty() ? 0 : noise_in(std::ranges::min(sizes)))) return false;
  if (settled_ == 0) return true;
  transform_borders();
  make_diagonal_positive();
  for (int sweeps = 0; sweeps < kMostSweeps && sweep(sizes);) ++sweeps;
  make_diagonal_positive();
  return true;
}

template <class T>
void ProjectedProblem<T>::copy_left(Index j, T* to) const {
  for (Index i = 0; i < order_; ++i) to[origin_[i]] = left_(i, j);
}

template <class T>
void ProjectedProblem<T>::copy_right(Index j, T* to) const {
  for (Index i = 0; i < order_; ++i) to[origin_[i]] = right_(i, j);
}

template <class T>
double ProjectedProblem<T>::noise_in(double size) const {
  return 8 * kEpsilon<T> * size / std::sqrt(static_cast<double>(order_));
}

template <class T>
bool ProjectedProblem<T>::is_small_and_graded() const {
  constexpr Index kLargestOrder = 256;
  constexpr double kSpread = 1024;
  if (order_ > kLargestOrder) return false;
  std::vector<double> sizes(order_);
  for (Index j = 0; j < order_; ++j) sizes[j] = std::abs(h_(j, j));
  std::ranges::sort(sizes);
  return sizes.back() > kSpread * sizes[order_ / 4];
}

// Jacobi's method, whose error in each value of a definite matrix does not depend on the scales of the rows.
template <class T>
bool ProjectedProblem<T>::rotate_until_diagonal() {
  constexpr int kMostFullSweeps = 60;
  for (int sweeps = 0; sweeps < kMostFullSweeps; ++sweeps) {
    bool rotated = false;
    for (Index p = 0; p < order_; ++p) {
      for (Index q = p + 1; q < order_; ++q) {
        const double mean = std::sqrt(std::abs(value(p))) * std::sqrt(std::abs(value(q)));
        if (coupling(p, q) <= std::max<double>(kEpsilon<T> * mean, std::numeric_limits<Real<T>>::min()))
          continue;
        annihilate(p, q, 0);
        rotated = true;
      }
    }
    if (!rotated) return true;
  }
  return false;
}

// A residual of √ε leaves an error of ε in the value, so LAPACK could no longer tell a better vector from a
// worse.
template <class T>
void ProjectedProblem<T>::move_settled_to_front(Index known) {
  if (known == 0) return;
  double fresh = 0;
  for (Index j = known; j < order_; ++j) {
    for (Index i = known; i < order_; ++i) fresh = std::max<double>(fresh, std::abs(h_(i, j)));
  }
  for (Index j = 0; j < known; ++j) {
    bool settled = true;
    for (Index i = 0; settled && i < order_; ++i) {
      const double scale = std::max<double>(fresh, std::max(std::abs(h_(i, i)), std::abs(h_(j, j))));
      settled = i == j || coupling(i, j) <= 4 * std::sqrt(kEpsilon<T>) * scale;
    }
    if (!settled) continue;
    for (Index i = 0; i < order_; ++i) std::swap(h_(i, j), h_(i, settled_));
    for (Index i = 0; i < order_; ++i) std::swap(h_(j, i), h_(settled_, i));
    std::swap(origin_[j], origin_[settled_++]);
  }
}

// The new values are moved back by more than their error. Otherwise, where a value is repeated, rounding
// alone would put a rough new vector in the place of a settled one.
template <class T>
bool ProjectedProblem<T>::decompose_the_rest(Which which, double noise) {
  const Index rest = order_ - settled_;
  const auto corner = [&](Block<T> a) { return a.part(settled_, settled_, rest, rest); };
  std::vector<Real<T>> values(rest);
  if (hermitian()) {
    copy_block<T>(corner(h_), corner(right_));
    if (!lapack::heevd<T>(corner(right_), values.data(), work_)) return false;
  } else {
    if (!lapack::gesdd<T>(corner(h_), values.data(), corner(left_), corner(right_), work_)) return false;
    replace_by_adjoint(corner(right_));
  }
  const Real<T> largest = std::max(std::abs(values.front()), std::abs(values.back()));
  const auto handicap = static_cast<Real<T>>(settled_ == 0 ? 0 : kHandicap * kEpsilon<T> * largest + noise);
  for (Real<T>& value : values) {
    if (which == Which::magnitude)
      value -= std::clamp(value, -handicap, handicap);
    else
      value += which == Which::smallest ? handicap : -handicap;
  }
  set_diagonal(corner(h_), values);
  return true;
}

template <class T>
void ProjectedProblem<T>::transform_borders() {
  const Index rest = order_ - settled_;
  const Block<T> below = h_.part(settled_, 0, rest, settled_), beside = h_.part(0, settled_, settled_, rest);
  const Block<T> tall(work_.data(), rest, settled_, rest), wide(work_.data(), settled_, rest, settled_);
  blas::gemm<T>(Trans::c, Trans::n, 1, left_.part(settled_, settled_, rest, rest), below, 0, tall);
  copy_block<T>(tall, below);
  blas::gemm<T>(Trans::n, Trans::n, 1, beside, right_.part(settled_, settled_, rest, rest), 0, wide);
  copy_block<T>(wide, beside);
}

template <class T>
void ProjectedProblem<T>::make_diagonal_positive() {
  for (Index j = 0; j < order_ && !hermitian(); ++j) {
    const T phase = phase_of(h_(j, j));
    for (Index i = 0; i < order_ && phase != T(1); ++i) {
      h_(j, i) *= conjugate(phase);
      left_(i, j) *= phase;
    }
  }
}

// Says whether it found anything to do. A coupling that is mere rounding in a settled vector's product is
// left, since across a small gap it would mix in much of a rough vector. A much smaller value may still need
// it gone.
template <class T>
bool ProjectedProblem<T>::sweep(std::span<const double> sizes) {
  double norm = 0;
  for (Index j = 0; j < order_; ++j) norm = std::max<double>(norm, std::abs(h_(j, j)));
  const double negligible = kEpsilon<T> * kEpsilon<T> * norm / static_cast<double>(order_);
  bool rotated = false;
  for (Index p = 0; p < settled_; ++p) {
    const double noise = sizes.empty() ? 0 : noise_in(sizes[origin_[p]]);
    for (Index q = p + 1; q < order_; ++q) {
      const double smaller = std::min(std::abs(h_(p, p)), std::abs(h_(q, q)));
      if (coupling(p, q) <= std::max(2 * kEpsilon<T> * smaller, negligible)) continue;
      if (q >= settled_ && coupling(p, q) <= noise && 2 * smaller >= std::abs(h_(p, p))) continue;
      // Most angles are so small that the next cycle can see to their effect on the other elements.
      annihilate(p, q, std::sqrt(kEpsilon<T>));
      rotated = true;
    }
  }
  return rotated;
}

template <class T>
void ProjectedProblem<T>::annihilate(Index p, Index q, double negligible_angle) {
  using Small = TwoByTwo<std::conditional_t<is_complex(type_of<T>), Complex, double>>;
  const Small m{h_(p, p), h_(p, q), h_(q, p), h_(q, q)};
  const Small polar = hermitian() ? Small{1, 0, 0, 1} : polar_factor(m);
  const Small right = jacobi_rotation(polar.adjoint() * m), left = polar * right;
  rotate(right_.column(p), right_.column(q), order_, 1, right);
  if (!hermitian()) rotate(left_.column(p), left_.column(q), order_, 1, left);

  if (std::max(left.distance_from_identity(), right.distance_from_identity()) > negligible_angle) {
    const Small conjugated{conjugate(left.a), conjugate(left.b), conjugate(left.c), conjugate(left.d)};
    rotate(h_.column(p), h_.column(q), order_, 1, right);
    rotate(&h_(p, 0), &h_(q, 0), order_, h_.ld, conjugated);
  }
  const Small diagonal = left.adjoint() * m * right;
  h_(p, p) = static_cast<T>(diagonal.a);
  h_(q, q) = static_cast<T>(diagonal.d);
  h_(p, q) = h_(q, p) = 0;
}

template class ProjectedProblem<float>;
template class ProjectedProblem<double>;
template class ProjectedProblem<std::complex<float>>;
template class ProjectedProblem<std::complex<double>>;

}  // namespace tileyard
