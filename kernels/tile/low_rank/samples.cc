// What single tiles, evaluated in full, tell of a whole covariance.
#include <chrono>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/low_rank/model.h"
#include "kernels/tile/low_rank/tally.h"
#include "kernels/tile/low_rank/truncation.h"

namespace tileyard::low_rank {
namespace {

constexpr int kInverseIterations = 4;

// The 2-norm is at least the largest element, and at least the sum of all over √(rows cols).
void gauge_covariance(Tile<const double> x, Tile<const double> y, Tile<const double> lengths,
                      Tile<const double> table, Metric metric, std::string_view formula, Covariance kernel,
                      double nu, double variance, double nugget, bool symmetric, Index rows, Index cols,
                      OutTile<double> out) {
  const Buffer<double> k(x.rows(), y.rows());
  Covariances(x, y, {lengths, table, metric, formula, kernel, nu, variance}).fill<double>(0, k);
  const double diagonal = symmetric ? k(0, 0) + nugget : 0;
  const double count = volume(k.rows, k.cols - (symmetric ? 1 : 0));
  double mean = 0, largest = std::abs(diagonal);
  for (Index j = 0; j < k.cols; ++j) {
    for (Index i = 0; i < k.rows; ++i) {
      if (symmetric && i == j) continue;
      mean += k(i, j) / count;
      largest = std::max(largest, std::abs(k(i, j)));
    }
  }
  require_finite_covariances(diagonal + mean);
  out[0] =
      std::max(largest, std::abs(diagonal + mean * (std::sqrt(volume(rows, cols)) - (symmetric ? 1 : 0))));
}

void least_eigenvalue(Tile<const double> x, Tile<const double> /*same*/, Tile<const double> lengths,
                      Tile<const double> table, Metric metric, std::string_view formula, Covariance kernel,
                      double nu, double variance, double nugget, OutTile<double> out) {
  const Buffer<double> k(x.rows(), x.rows()), z(x.rows(), 1);
  Covariances(x, x, {lengths, table, metric, formula, kernel, nu, variance}).fill<double>(0, k);
  RandomBits random(0, 0, 0);
  for (Index i = 0; i < k.rows; ++i) {
    k(i, i) += nugget;
    z(i, 0) = random.uniform<double>() - 0.5;
  }
  out[0] = 0;
  if (blas::potrf<double>(k) != 0) return;
  for (int round = 0; round < kInverseIterations; ++round) {
    const double size = lapack::nrm2(z.data, z.rows);
    blas::trsm<double>(Side::left, Uplo::lower, Trans::n, Diag::nonunit, 1 / size, k, z);
    blas::trsm<double>(Side::left, Uplo::lower, Trans::t, Diag::nonunit, 1, k, z);
    out[0] = 1 / lapack::nrm2(z.data, z.rows);
  }
}

// Y += K X, with no truncation.
void covariance_gemm(Tile<const double> rows, Tile<const double> cols, Tile<const double> lengths,
                     Tile<const double> table, Metric metric, std::string_view formula, Covariance kernel,
                     double nu, double variance, double nugget, Tile<const double> x, Tile<double> y) {
  require_fit(x.rows() == cols.rows() && y.rows() == rows.rows() && x.cols() == y.cols());
  constexpr Index kFresh = 48;
  Covariances covariances(rows, cols, {lengths, table, metric, formula, kernel, nu, variance});
  const Buffer<double> k(rows.rows(), kFresh);
  for (Index first = 0; first < cols.rows(); first += kFresh) {
    const Block<double> fresh = columns<double>(k, 0, std::min(kFresh, cols.rows() - first));
    covariances.fill(first, fresh);
    for (Index j = 0;
         rows.first_row() == cols.first_row() && nugget != 0 && j < std::min(fresh.cols, fresh.rows - first);
         ++j)
      fresh(first + j, j) += nugget;
    blas::gemm<double>(Trans::n, Trans::n, 1, fresh,
                       Block<const double>(x).part(first, 0, fresh.cols, x.cols()), 1, y);
  }
}

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Only a dry run calls it, so the times change no result.
void sample_rank(Tile<const double> x, Tile<const double> y, Tile<const double> lengths,
                 Tile<const double> table, Metric metric, std::string_view formula, Covariance kernel,
                 double nu, double variance, double nugget, double error, bool single, OutTile<double> out) {
  std::ignore = nugget;
  require_fit(out.size() == 3);
  with_real_type(single ? ElementType::float32 : ElementType::float64, [&]<class T>() {
    out[1] = seconds_for([&] {
      const Remainder<T> s(x.rows(), y.rows(), false);
      Covariances(x, y, {lengths, table, metric, formula, kernel, nu, variance}).fill<T>(0, s.covariances());
      const std::optional<Product<T>> product =
          truncate(s, error, RandomBits(0, x.first_row(), y.first_row()));
      out[0] = product ? static_cast<double>(product->u.cols) : Tally::kDense;
    });
    constexpr Index kSide = 256;
    const Scratch<T> a(kSide, kSide), c(kSide, kSide);
    out[2] = seconds_for([&] { blas::gemm<T>(Trans::n, Trans::t, 1, a, a, 1, c); }) /
             (2 * volume(kSide, kSide, kSide));
  });
}

TILEYARD_KERNEL(
    gauge_covariance,
    .parameters =
        "X, Y, lengths, table, metric, formula, kernel, nu, variance, nugget, symmetric, rows, cols, out",
    .summary = "Roughly the 2-norm of a covariance, from samples of its points.",
    .inspect = inspector<inspect_model>);
TILEYARD_KERNEL(least_eigenvalue,
                .parameters = "X, Y, lengths, table, metric, formula, kernel, nu, variance, nugget, out",
                .summary = "Roughly the least eigenvalue of the covariance of the points X.",
                .inspect = inspector<inspect_model>);
TILEYARD_KERNEL(
    covariance_gemm,
    .parameters = "rows, cols, lengths, table, metric, formula, kernel, nu, variance, nugget, X, Y",
    .summary = "Y += K X, for the covariance K of two tiles of points.", .inspect = inspector<inspect_model>);
TILEYARD_KERNEL(
    sample_rank,
    .parameters = "X, Y, lengths, table, metric, formula, kernel, nu, variance, nugget, error, single, out",
    .summary = "The rank of a tile of a covariance, and the seconds for finding it.",
    .inspect = inspector<inspect_model>);

}  // namespace
}  // namespace tileyard::low_rank
