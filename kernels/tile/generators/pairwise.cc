// One tile of a distance or covariance matrix. It is made column by column, in passes that each vectorise.
#include <tileyard/kernel.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/generators/covariance.h"
#include "kernels/tile/generators/matern.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// e^x for x <= 0, to an ulp or two, with no branch or call. Results that would be subnormal are zero.
[[gnu::always_inline]] inline double decay(double x) {
  constexpr double kRounder = 0x1.8p52;
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const double shifted = x * std::numbers::log2e + kRounder;
  const double k = shifted - kRounder;
  const double r = x - k * kLn2High - k * kLn2Low;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
  const double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
  const double high = (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
  const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  const auto power = std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52);
  return x < -708 ? 0 : series * power;
}

TILEYARD_VECTORISED void add_squares(const double* x, double y, double scale, std::span<double> sums) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double difference = (x[i] - y) * scale;
    sums[i] += difference * difference;
  }
}

// Whether the root of a sum of squares is free of overflow, and has lost nothing to underflow.
[[gnu::always_inline]] inline bool is_sound(double root) { return root > 0x1p-450 && root < 0x1p512; }

// Returns how many of the roots are not sound.
TILEYARD_VECTORISED Index take_roots(std::span<double> values) {
  Index unsound = 0;
  for (double& value : values) {
    value = std::sqrt(value);
    unsound += is_sound(value) ? 0 : 1;
  }
  return unsound;
}

// Replaces each scaled distance by its correlation.
TILEYARD_VECTORISED void correlate(double nu, std::span<const double> table, std::span<double> values) {
  if (nu >= matern::kInfiniteSmoothness) {
    for (double& r : values) r = decay(-r * r / 2);
  } else if (matern::has_closed_form(nu)) {
    const double scale = std::sqrt(2 * nu);
    const double linear = nu > 1 ? 1 : 0;
    const double quadratic = nu > 2 ? 1. / 3 : 0;
    for (double& r : values) {
      const double x = std::min(scale * r, 1000.0);
      r = (1 + x * (linear + x * quadratic)) * decay(-x);
    }
  } else {
    matern::log_correlation(nu, table, values);
    for (double& logarithm : values) logarithm = decay(logarithm);
  }
}

// Points on the unit sphere, one coordinate after another, from latitudes and longitudes in degrees.
std::vector<double> unit_vectors(Tile<const double> points) {
  constexpr double kDegree = std::numbers::pi / 180;
  const Index n = points.rows();
  std::vector<double> xyz(3 * n);
  for (Index i = 0; i < n; ++i) {
    if (std::abs(points(i, 0)) > 90) {
      const Index row = points.first_row() + i + 1;
      throw Error(Reason::invalid_input,
                  concat(points.array().name, " has the latitude ", points(i, 0), " at row ", row,
                         ": give latitude and then longitude, in degrees"),
                  row);
    }
    const double radius = std::cos(points(i, 0) * kDegree);
    xyz[i] = radius * std::cos(points(i, 1) * kDegree);
    xyz[n + i] = radius * std::sin(points(i, 1) * kDegree);
    xyz[2 * n + i] = std::sin(points(i, 0) * kDegree);
  }
  return xyz;
}

// The distances from the points of one tile to each point of another, in units of the lengths.
class Distances {
 public:
  Distances(Tile<const double> x, Tile<const double> y, Tile<const double> lengths, Metric metric)
      : x_(x), y_(y), lengths_(lengths), on_sphere_(metric == Metric::great_circle), column_(x.rows()) {
    if (!on_sphere_) return;
    x_vectors_ = unit_vectors(x);
    y_vectors_ = unit_vectors(y);
    x_ = {x_vectors_.data(), x.rows(), 3, x.rows()};
    y_ = {y_vectors_.data(), y.rows(), 3, y.rows()};
  }

  // Valid until the next call.
  std::span<double> to(Index j) {
    std::ranges::fill(column_, 0);
    for (Index d = 0; d < x_.cols; ++d) add_squares(x_.column(d), y_(j, d), 1 / length(d), column_);
    for (Index i = 0, unsound = take_roots(column_); unsound > 0; ++i) {
      if (is_sound(column_[i])) continue;
      column_[i] = distance_of_any_size(i, j);
      --unsound;
    }
    for (Index i = 0; on_sphere_ && i < x_.rows; ++i) column_[i] = angle(column_[i], i, j) / lengths_[0];
    return column_;
  }

 private:
  double length(Index d) const { return on_sphere_ ? 1 : lengths_[lengths_.size() == 1 ? 0 : d]; }

  // The exponent of a long double holds the square of any quotient of doubles.
  double distance_of_any_size(Index i, Index j) const {
    long double square = 0;
    for (Index d = 0; d < x_.cols; ++d) {
      if (x_(i, d) == y_(j, d)) continue;
      const long double difference = (static_cast<long double>(x_(i, d)) - y_(j, d)) / length(d);
      square += difference * difference;
    }
    return static_cast<double>(std::sqrt(square));
  }

  // The chord says little about an angle near pi, so there the chord to the antipode is used.
  double angle(double chord, Index i, Index j) const {
    if (chord < 1.9) return 2 * std::asin(chord / 2);
    double square = 0;
    for (Index d = 0; d < 3; ++d) square += (x_(i, d) + y_(j, d)) * (x_(i, d) + y_(j, d));
    return std::numbers::pi - 2 * std::asin(std::sqrt(square) / 2);
  }

  Block<const double> x_, y_;
  Tile<const double> lengths_;
  bool on_sphere_;
  std::vector<double> x_vectors_, y_vectors_, column_;
};

void pairwise(Tile<const double> x, Tile<const double> y, Tile<const double> lengths,
              Tile<const double> table, Tile<void> any, Covariance kernel, double nu, double variance,
              double nugget, Metric metric) {
  Distances distances(x, y, lengths, metric);
  if (kernel == Covariance::squared_exponential) nu = matern::kInfiniteSmoothness;
  with_floating_type(any.type(), [&]<class T>() {
    const Tile<T> k = any.as<T>();
    for (Index j = 0; j < k.cols(); ++j) {
      const std::span<double> values = distances.to(j);
      if (kernel != Covariance::distance) correlate(nu, {table.begin(), table.end()}, values);
      std::ranges::transform(values, k.column(j),
                             [=](double value) { return element_cast<T>(variance * value); });
    }
    for_each_on_diagonal(k, [&](Index i, Index j) { k(i, j) += element_cast<T>(nugget); });
  });
}

// The formula's one operand is the distance. It gives float64, or complex128 for a complex tile.
void pairwise_formula(Tile<const double> x, Tile<const double> y, Tile<const double> lengths,
                      OutTile<void> any, std::string_view text, double nugget, Metric metric) {
  Distances distances(x, y, lengths, metric);
  formula::Formula formula(text, std::array{ElementType::float64});
  with_floating_type(any.type(), [&]<class T>() {
    using Wide = std::conditional_t<is_complex(type_of<T>), Complex, double>;
    require_fit(formula.type() == type_of<Wide>);
    const Tile<T> k = any.as<T>();
    std::vector<Wide> values(k.rows());
    for (Index j = 0; j < k.cols(); ++j) {
      const std::array operands{formula::Elements{distances.to(j).data(), k.rows(), 1}};
      if constexpr (std::is_same_v<T, Wide>) {
        formula.evaluate(operands, k.rows(), 1, k.column(j));
      } else {
        formula.evaluate(operands, k.rows(), 1, values.data());
        std::ranges::transform(values, k.column(j), element_cast<T, Wide>);
      }
    }
    for_each_on_diagonal(k, [&](Index i, Index j) { k(i, j) += element_cast<T>(nugget); });
  });
}

double inspect_points(TileShape x, TileShape y, TileShape lengths, TileShape k, std::string_view /*formula*/,
                      double /*nugget*/, Metric metric) {
  require_fit(x.rows() == k.rows() && y.rows() == k.cols() && x.cols() == y.cols());
  require_fit(lengths.size() == 1 || lengths.size() == x.cols());
  require_fit(metric == Metric::euclidean || x.cols() == 2);
  return 3 * volume(k.rows(), k.cols(), x.cols());
}

double inspect_pairwise(TileShape x, TileShape y, TileShape lengths, TileShape table, TileShape k,
                        Covariance kernel, double nu, double /*variance*/, double nugget, Metric metric) {
  require_fit(kernel != Covariance::matern || matern::has_closed_form(nu) ||
              table.size() == matern::kTableSize);
  return inspect_points(x, y, lengths, k, "", nugget, metric);
}

void matern_table(Tile<double> table, double nu) { matern::make_table(nu, {table.begin(), table.end()}); }

double inspect_table(TileShape table, double nu) {
  require_fit(table.size() == matern::kTableSize);
  if (!(nu > 0 && nu < matern::kInfiniteSmoothness)) throw invalid_input("there is no table for nu = ", nu);
  return 0;
}

TILEYARD_KERNEL(pairwise, .parameters = "X, Y, lengths, table, K, kernel, nu, variance, nugget, metric",
                .summary = "One tile of the routine of the same name.",
                .inspect = inspector<inspect_pairwise>);
TILEYARD_KERNEL(pairwise_formula, .parameters = "X, Y, lengths, K, formula, nugget, metric",
                .summary = "One tile of the routine pairwise, with a formula for its kernel.",
                .inspect = inspector<inspect_points>);
TILEYARD_KERNEL(matern_table, .parameters = "table, nu",
                .summary = "Tabulates the Matern function for pairwise.",
                .inspect = inspector<inspect_table>);

}  // namespace
}  // namespace tileyard
