// Sizes of rows and columns. Each kernel folds one tile into a float64 vector that holds the result so far.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/tile/solvers/lapack.h"
#include "kernels/tile/solvers/shapes.h"
#include "kernels/tile/vectorised.h"

namespace tileyard {
namespace {

template <class T>
TILEYARD_VECTORISED void raise_to(const T* x, Index count, double* maxima) {
  for (Index i = 0; i < count; ++i) {
    maxima[i] = std::max<double>(maxima[i], std::max(std::abs(std::real(x[i])), std::abs(std::imag(x[i]))));
  }
}

// The lanes fix the order of the additions, whatever the width of the machine's vectors.
template <class T>
TILEYARD_VECTORISED double weighted_sum(const T* x, const double* weights, Index count) {
  constexpr Index kLanes = 16;
  double lanes[kLanes] = {};
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] += std::abs(x[i + lane]) * weights[i + lane];
  }
  for (; i < count; ++i) lanes[0] += std::abs(x[i]) * weights[i];
  return std::accumulate(lanes, lanes + kLanes, 0.0);
}

template <class T>
TILEYARD_VECTORISED void add_weighted(const T* x, double weight, Index count, double* sums) {
  for (Index i = 0; i < count; ++i) sums[i] += std::abs(x[i]) * weight;
}

template <class T>
void row_maxima(Tile<const T> a, Tile<double> maxima) {
  for (Index j = 0; j < a.cols(); ++j) raise_to(a.column(j), a.rows(), maxima.data());
}

// With `mirror`, the tile stands for its image across the diagonal of a symmetric array.
template <class T>
void scaled_sums(Tile<const T> a, Tiles<const double> sizes, Tile<double> sums, bool divide, bool mirror) {
  std::vector<double> weights(mirror ? a.cols() : a.rows(), 1.0);
  if (sizes.size() > 0) {
    std::ranges::transform(sizes[0], weights.begin(), [&](double size) { return divide ? 1 / size : size; });
  }
  const bool half = a.structure() == Structure::symmetric && a.first_row() == a.first_col();
  for (Index j = 0; j < a.cols(); ++j) {
    const Index top = half ? j + Index{mirror} : 0;
    if (mirror)
      add_weighted(a.column(j) + top, weights[j], a.rows() - top, sums.data() + top);
    else
      sums[j] += weighted_sum(a.column(j) + top, weights.data() + top, a.rows() - top);
  }
}

template <class T>
void column_norms(Tile<const T> a, Tile<double> norms) {
  const bool half = a.structure() == Structure::upper && a.first_row() == a.first_col();
  for (Index j = 0; j < a.cols(); ++j) {
    norms[j] = std::hypot(norms[j], lapack::nrm2(a.column(j), half ? std::min(j + 1, a.rows()) : a.rows()));
  }
}

void largest_ratio(Tile<const double> x, Tile<const double> y, Tile<double> ratio) {
  ratio[0] = 0;
  for (Index i = 0; i < x.size(); ++i) {
    const double next = x[i] == 0 ? 0 : x[i] / y[i];
    if (next > ratio[0] || std::isnan(next)) ratio[0] = next;
  }
}

double inspect_row_maxima(TileShape a, TileShape maxima) {
  require_fit(maxima.size() == a.rows(), "row_maxima", "one result for each row");
  return static_cast<double>(a.size());
}
double inspect_scaled_sums(TileShape a, TileShapes sizes, TileShape sums, bool /*divide*/, bool mirror) {
  require_fit(sums.size() == (mirror ? a.rows() : a.cols()) &&
                  (sizes.size() == 0 || sizes[0].size() == (mirror ? a.cols() : a.rows())),
              "scaled_sums", "one sum for each column, and no sizes or one for each row");
  return 2 * static_cast<double>(a.size());
}
double inspect_column_norms(TileShape a, TileShape norms) {
  require_fit(norms.size() == a.cols(), "column_norms", "one result for each column");
  return 2 * static_cast<double>(a.size());
}
double inspect_largest_ratio(TileShape x, TileShape y) {
  require_fit(x.size() == y.size(), "largest_ratio", "tiles of one size");
  return static_cast<double>(x.size());
}

TILEYARD_GENERIC_KERNEL(row_maxima, .parameters = "A, maxima",
                        .summary = "Raises each maximum to the largest real or imaginary part in its row.",
                        .inspect = inspector<inspect_row_maxima>);
TILEYARD_GENERIC_KERNEL(scaled_sums, .parameters = "A, sizes, sums, divide=true, mirror=false",
                        .summary = "Adds up the magnitudes in each column, with rows scaled by their sizes.",
                        .inspect = inspector<inspect_scaled_sums>);
TILEYARD_GENERIC_KERNEL(column_norms, .parameters = "A, norms",
                        .summary = "Extends the Euclidean norm of each column by this tile.",
                        .inspect = inspector<inspect_column_norms>);
TILEYARD_KERNEL(largest_ratio, .parameters = "X, Y, ratio",
                .summary = "The largest X / Y, where 0 / 0 is 0 and a NaN wins.",
                .inspect = inspector<inspect_largest_ratio>);

}  // namespace
}  // namespace tileyard
