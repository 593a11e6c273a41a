// The small dense problems of a subspace method. H is a whole projected matrix in one tile. `values` takes
// one value for each vector, the most wanted first, and then the 2-norm of H.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/tile/solvers/handles.h"
#include "kernels/tile/solvers/lapack.h"
#include "kernels/tile/solvers/shapes.h"

namespace tileyard {
namespace {

template <class T>
void require_finite_projection(Tile<T> h) {
  if (std::all_of(h.begin(), h.end(), [](T x) { return std::isfinite(std::abs(x)); })) return;
  throw invalid_input("products with ", h.array().name, " are not finite: remove its NaNs, or scale it down");
}

void require_converged(bool converged, const TileShape& h) {
  if (converged) return;
  throw Error(Reason::not_converged, concat("LAPACK did not converge on a projection of ", h.array().name));
}

template <class T>
void ritz_pairs(Tile<T> h, Tile<T> y, Tile<double> values, Which which) {
  require_finite_projection(h);
  std::vector<Real<T>> all(h.rows());
  require_converged(lapack::heevd<T>(h, all.data()), h);
  Index low = 0, high = h.rows() - 1;
  values[y.cols()] = std::max(std::abs(all[low]), std::abs(all[high]));
  for (Index j = 0; j < y.cols(); ++j) {
    const bool from_top =
        which == Which::magnitude ? std::abs(all[high]) >= std::abs(all[low]) : which == Which::largest;
    const Index chosen = from_top ? high-- : low++;
    values[j] = all[chosen];
    std::copy_n(h.column(chosen), h.rows(), y.column(j));
  }
}

template <class T>
void ritz_triplets(Tile<T> h, Tile<T> left, Tile<T> right, Tile<double> values) {
  require_finite_projection(h);
  const Index n = h.rows();
  std::vector<Real<T>> all(n);
  std::vector<T> u(n * n), vh(n * n);
  require_converged(lapack::gesdd<T>(h, all.data(), {u.data(), n, n, n}, {vh.data(), n, n, n}), h);
  std::copy_n(all.begin(), left.cols(), values.begin());
  values[left.cols()] = all[0];
  std::copy_n(u.begin(), left.size(), left.begin());
  for (Index j = 0; j < right.cols(); ++j) {
    for (Index i = 0; i < n; ++i) right(i, j) = conjugate(vh[j + i * n]);
  }
}

// The basis begins with the old Ritz vectors, so the rest of Y is the step, with no cancellation.
template <class T>
void ritz_direction(Tile<const T> y, Tile<T> p) {
  std::copy(y.begin(), y.end(), p.begin());
  for (Index j = 0; j < p.cols(); ++j) std::fill_n(p.column(j), p.cols(), T(0));
}

template <class T>
void ritz_residual(Tile<const double> values, Tile<const T> x, Tile<T> r) {
  for (Index j = 0; j < r.cols(); ++j) {
    const auto value = static_cast<Real<T>>(values[j]);
    for (Index i = 0; i < r.rows(); ++i) r(i, j) -= value * x(i, j);
  }
}

double inspect_pairs(TileShape h, TileShape y, TileShape values) {
  const Index n = h.rows();
  require_fit(h.cols() == n && y.rows() == n && y.cols() <= n && values.size() == y.cols() + 1,
              "a projected problem", "a square H, vectors of its order, and one value more than vectors");
  return flops(h, 9 * volume(n, n, n) / 2);
}
double inspect_triplets(TileShape h, TileShape left, TileShape right, TileShape values) {
  same_shape(left, right);
  return 2 * inspect_pairs(h, left, values);
}
double inspect_direction(TileShape y, TileShape p) {
  require_fit(y.rows() >= y.cols(), "ritz_direction", "at least as many rows as columns");
  return same_shape(y, p);
}
double inspect_residual(TileShape values, TileShape x, TileShape r) {
  require_fit(values.size() >= r.cols() && Extent(x) == Extent(r), "ritz_residual",
              "tiles of one shape, and a value for each column");
  return 2 * static_cast<double>(r.size());
}

TILEYARD_GENERIC_KERNEL(
    ritz_pairs, .parameters = "H, Y, values, which=largest",
    .summary = "The wanted eigenpairs of a Hermitian tile, which it destroys, and its norm.",
    .inspect = inspector<inspect_pairs>);
TILEYARD_GENERIC_KERNEL(ritz_triplets, .parameters = "H, left, right, values",
                        .summary = "The largest singular triplets of a square tile, which it destroys.",
                        .inspect = inspector<inspect_triplets>);
TILEYARD_GENERIC_KERNEL(ritz_direction, .parameters = "Y, P",
                        .summary = "P = Y, with zeros in the leading square.",
                        .inspect = inspector<inspect_direction>);
TILEYARD_GENERIC_KERNEL(ritz_residual, .parameters = "values, X, R", .summary = "R -= X diag(values).",
                        .inspect = inspector<inspect_residual>);

}  // namespace
}  // namespace tileyard
