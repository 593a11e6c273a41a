// The small dense problems of a subspace method. H is a whole projected matrix in one tile. `values` takes
// one value for each vector, the most wanted first, and then the 2-norm of H. The basis begins with the
// `known` vectors of the last cycle, and `sizes` may have a tile with ‖ |A| |v| ‖ for each. `all` is scratch
// for all vectors of H, and `work` is LAPACK's.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/spectra/handles.h"
#include "kernels/tile/solvers/spectra/projected_problem.h"

namespace tileyard {
namespace {

// Places in `problem`, the most wanted first. By magnitude that holds for the first k. The next is from the
// other end than the last of those, and the rest give each end as many.
template <class T>
std::vector<Index> choose(const ProjectedProblem<T>& problem, Index order, Which which, Index k,
                          Index count) {
  std::vector<Index> sorted(order), chosen;
  std::iota(sorted.begin(), sorted.end(), 0);
  const double sign = which == Which::smallest ? 1 : -1;
  std::ranges::stable_sort(sorted, {}, [&](Index j) { return sign * problem.value(j); });
  if (which != Which::magnitude) return {sorted.begin(), sorted.begin() + count};
  Index tops = 0, bottoms = 0;
  for (bool from_top = true; tops + bottoms < count;) {
    const Index top = sorted[tops], bottom = sorted[order - 1 - bottoms];
    if (tops + bottoms < k)
      from_top = problem.value(top) >= -problem.value(bottom);
    else
      from_top = tops + bottoms == k ? !from_top : tops <= bottoms;
    chosen.push_back(from_top ? top : bottom);
    ++(from_top ? tops : bottoms);
  }
  return chosen;
}

// Sets the values, and returns their places.
template <class T>
std::vector<Index> solve(ProjectedProblem<T>& problem, Tile<T> h, Tile<double> values,
                         Tiles<const double> sizes, Which which, Index k, Index known) {
  if (!std::all_of(h.begin(), h.end(), [](T x) { return std::isfinite(std::abs(x)); }))
    throw invalid_input("products with ", h.array().name, " are not finite");
  const auto known_sizes =
      sizes.size() == 0 ? std::span<const double>() : std::span(sizes[0].begin(), sizes[0].end());
  if (!problem.solve(known, known_sizes, which))
    throw Error(Reason::not_converged, concat("LAPACK did not converge on a projection of ", h.array().name));
  const Index count = values.size() - 1;
  std::vector<Index> chosen = choose(problem, h.rows(), which, k, count);
  for (Index j = 0; j < count; ++j) values[j] = problem.value(chosen[j]);
  values[count] = 0;
  for (Index j = 0; j < h.rows(); ++j) values[count] = std::max(values[count], std::abs(problem.value(j)));
  return chosen;
}

template <class T>
void ritz_pairs(Tile<T> h, Tile<T> y, Tile<double> values, Tile<T> all, Tile<T> work,
                Tiles<const double> sizes, Which which, Index k, Index known) {
  ProjectedProblem<T> problem(h, all, all, {work.begin(), work.end()});
  const std::vector<Index> chosen = solve(problem, h, values, sizes, which, k, known);
  for (Index j = 0; j < y.cols(); ++j) problem.copy_right(chosen[j], y.column(j));
}

template <class T>
void ritz_triplets(Tile<T> h, Tile<T> left, Tile<T> right, Tile<double> values, Tile<T> all, Tile<T> work,
                   Tiles<const double> sizes, Index known) {
  const Index n = h.rows();
  const Block<T> both(all);
  ProjectedProblem<T> problem(h, both.part(0, 0, n, n), both.part(0, n, n, n), {work.begin(), work.end()});
  // No singular value is negative, so the largest are those of the largest magnitude.
  const std::vector<Index> chosen = solve(problem, h, values, sizes, Which::magnitude, left.cols(), known);
  for (Index j = 0; j < left.cols(); ++j) {
    problem.copy_left(chosen[j], left.column(j));
    problem.copy_right(chosen[j], right.column(j));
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

double inspect_projection(TileShape h, TileShape y, TileShape values, TileShape all, TileShape work,
                          TileShapes sizes, Index known, bool singular) {
  const Index n = h.rows(), sides = singular ? 2 : 1;
  require_fit(h.cols() == n && y.rows() == n && y.cols() <= n && values.size() == y.cols() + 1,
              "a projected problem", "a square H, vectors of its order, and one value more than vectors");
  require_fit(all.rows() == n && all.cols() == sides * n &&
                  work.size() >= lapack::spectrum_workspace(n, singular) && known >= 0 && known < n,
              "a projected problem", "scratch that suits the order of H, and fewer known vectors than that");
  require_fit(sizes.size() == 0 || sizes[0].size() == known, "a projected problem",
              "a size for each known vector");
  return flops(h, 9 * volume(n, n, sides * n) / 2);
}
double inspect_pairs(TileShape h, TileShape y, TileShape values, TileShape all, TileShape work,
                     TileShapes sizes, Which /*which*/, Index /*k*/, Index known) {
  return inspect_projection(h, y, values, all, work, sizes, known, false);
}
double inspect_triplets(TileShape h, TileShape left, TileShape right, TileShape values, TileShape all,
                        TileShape work, TileShapes sizes, Index known) {
  same_shape(left, right);
  return inspect_projection(h, left, values, all, work, sizes, known, true);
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
    ritz_pairs, .parameters = "H, Y, values, all, work, sizes, which=largest, k=1, known=0",
    .summary = "The wanted eigenpairs of a Hermitian tile, which it destroys, and its norm.",
    .inspect = inspector<inspect_pairs>);
TILEYARD_GENERIC_KERNEL(ritz_triplets, .parameters = "H, left, right, values, all, work, sizes, known=0",
                        .summary = "The largest singular triplets of a square tile, which it destroys.",
                        .inspect = inspector<inspect_triplets>);
TILEYARD_GENERIC_KERNEL(ritz_direction, .parameters = "Y, P",
                        .summary = "P = Y, with zeros in the leading square.",
                        .inspect = inspector<inspect_direction>);
TILEYARD_GENERIC_KERNEL(ritz_residual, .parameters = "values, X, R", .summary = "R -= X diag(values).",
                        .inspect = inspector<inspect_residual>);

}  // namespace
}  // namespace tileyard
