// Sizes of rows and columns. Each kernel folds one tile into a float64 vector that holds the result so far.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/numbers/lanes.h"
#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/conditioning/handles.h"
#include "kernels/tile/solvers/conditioning/region.h"

namespace tileyard {
namespace {

// The weight comes first, since the magnitude of a finite complex number may overflow.
template <class T>
[[gnu::always_inline]] inline double weighted(T x, double weight) {
  if constexpr (is_complex(type_of<T>))
    return magnitude(Complex(x) * weight);
  else
    return std::abs(x) * weight;
}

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
    for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] += weighted(x[i + lane], weights[i + lane]);
  }
  for (; i < count; ++i) lanes[0] += weighted(x[i], weights[i]);
  return std::accumulate(lanes, lanes + kLanes, 0.0);
}

template <class T>
TILEYARD_VECTORISED void add_weighted(const T* x, double weight, Index count, double* sums) {
  for (Index i = 0; i < count; ++i) sums[i] += weighted(x[i], weight);
}

// The largest |x| scale weight, or NaN if any is.
template <class T>
TILEYARD_VECTORISED double largest_term(const T* x, double scale, const double* weights, Index count) {
  constexpr Index kLanes = 16;
  const auto larger = [](double most, double next) { return next > most || next != next ? next : most; };
  double lanes[kLanes] = {};
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 1
    for (Index lane = 0; lane < kLanes; ++lane)
      lanes[lane] = larger(lanes[lane], weighted(x[i + lane], scale) * weights[i + lane]);
  }
  for (; i < count; ++i) lanes[0] = larger(lanes[0], weighted(x[i], scale) * weights[i]);
  return std::accumulate(lanes, lanes + kLanes, 0.0, larger);
}

template <class T>
void row_maxima(Tile<const T> a, Tile<double> maxima, Region region) {
  for (Index j = 0; j < a.cols(); ++j) {
    const auto [top, end, one] = column_of(a, region, j);
    raise_to(a.column(j) + top, end - top, maxima.data() + top);
    if (one) maxima[*one] = std::max(maxima[*one], 1.0);
  }
}

// With `mirror` the sums run along the rows. For a Hermitian matrix, they then leave out the diagonal, so
// that the tile stands for its image.
template <class T>
void scaled_sums(Tile<const T> a, Tiles<const double> sizes, Tile<double> sums, bool divide, bool mirror,
                 Region region) {
  std::vector<double> weights(mirror ? a.cols() : a.rows(), 1.0);
  if (sizes.size() > 0) {
    std::ranges::transform(sizes[0], weights.begin(), [&](double size) { return divide ? 1 / size : size; });
  }
  if (a.structure() == Structure::symmetric && region == Region::whole) region = Region::hermitian;
  const bool image = mirror && region == Region::hermitian;
  for (Index j = 0; j < a.cols(); ++j) {
    const auto [top, end, one] = column_of(a, image ? Region::unit_lower : region, j);
    if (mirror) {
      add_weighted(a.column(j) + top, weights[j], end - top, sums.data() + top);
      if (one && !image) sums[*one] += weights[j];
    } else {
      sums[j] += weighted_sum(a.column(j) + top, weights.data() + top, end - top);
      if (one) sums[j] += weights[*one];
    }
  }
}

template <class T>
void column_growth(Tile<const T> u, Tile<const double> weights, Tile<const double> sizes,
                   Tile<double> growth) {
  for (Index j = 0; j < u.cols(); ++j) {
    const double scale = 1 / std::max(sizes[j], std::numeric_limits<double>::min());
    const double term = largest_term(u.column(j), scale, weights.data(), column_of(u, Region::upper, j).end);
    if (term > growth[j] || std::isnan(term)) growth[j] = term;
  }
}

void size_limits(Tiles<const double> sizes, Tile<double> limits) {
  limits[0] = HUGE_VAL;
  limits[1] = 0;
  for (Index i = 0; i < sizes.size(); ++i) {
    for (const double size : sizes[i]) {
      limits[0] = std::min(limits[0], size);
      limits[1] = std::isnan(size) ? HUGE_VAL : std::max(limits[1], size);
    }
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
double inspect_column_growth(TileShape u, TileShape weights, TileShape sizes, TileShape growth) {
  require_fit(weights.size() >= column_of(u, Region::upper, u.cols() - 1).end && sizes.size() == u.cols() &&
                  growth.size() == u.cols(),
              "column_growth", "a weight for each row of U, and a size and a result for each column");
  return 2 * static_cast<double>(u.size());
}
double inspect_size_limits(TileShapes sizes, TileShape limits) {
  require_fit(limits.size() == 2, "size_limits", "a result of two elements");
  return static_cast<double>(total_rows(sizes));
}
double inspect_column_norms(TileShape a, TileShape norms) {
  require_fit(norms.size() == a.cols(), "column_norms", "one result for each column");
  return 2 * static_cast<double>(a.size());
}
double inspect_largest_ratio(TileShape x, TileShape y) {
  require_fit(x.size() == y.size(), "largest_ratio", "tiles of one size");
  return static_cast<double>(x.size());
}

TILEYARD_GENERIC_KERNEL(row_maxima, .parameters = "A, maxima, region=whole",
                        .summary = "Raises each maximum to the largest real or imaginary part in its row.",
                        .inspect = inspector<inspect_row_maxima>);
TILEYARD_GENERIC_KERNEL(scaled_sums, .parameters = "A, sizes, sums, divide=true, mirror=false, region=whole",
                        .summary = "Adds up the magnitudes in each column, with rows scaled by their sizes.",
                        .inspect = inspector<inspect_scaled_sums>);
TILEYARD_GENERIC_KERNEL(
    column_growth, .parameters = "U, weights, sizes, growth",
    .summary = "Raises the growth of column j to weights[k] |U[k, j]| / sizes[j], for k <= j.",
    .inspect = inspector<inspect_column_growth>);
TILEYARD_KERNEL(size_limits, .parameters = "sizes, limits",
                .summary = "The smallest and the largest size, where NaN counts as infinity.",
                .inspect = inspector<inspect_size_limits>);
TILEYARD_GENERIC_KERNEL(column_norms, .parameters = "A, norms",
                        .summary = "Extends the Euclidean norm of each column by this tile.",
                        .inspect = inspector<inspect_column_norms>);
TILEYARD_KERNEL(largest_ratio, .parameters = "X, Y, ratio",
                .summary = "The largest X / Y, where 0 / 0 is 0 and a NaN wins.",
                .inspect = inspector<inspect_largest_ratio>);

}  // namespace
}  // namespace tileyard
