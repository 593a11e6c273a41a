// They are made column by column, in passes that each vectorise.
#include "kernels/tile/generators/covariances.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/tile/generators/matern.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/shapes/inspection.h"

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

}  // namespace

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
class Covariances::Distances {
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

Covariances::Covariances(Tile<const double> x, Tile<const double> y, const CovarianceModel& model)
    : model_(model), distances_(std::make_unique<Distances>(x, y, model.lengths, model.metric)) {
  if (model.kernel == Covariance::squared_exponential) model_.nu = matern::kInfiniteSmoothness;
  if (!model.formula.empty()) formula_.emplace(model.formula, std::array{ElementType::float64});
}

Covariances::~Covariances() = default;

template <class T>
void Covariances::fill(Index first, Block<T> k) {
  using Wide = std::conditional_t<is_complex(type_of<T>), Complex, double>;
  require_fit(!formula_ || formula_->type() == type_of<Wide>);
  std::vector<Wide> wide(formula_ && !std::is_same_v<T, Wide> ? k.rows : 0);
  for (Index j = 0; j < k.cols; ++j) {
    const std::span<double> values = distances_->to(first + j);
    if (!formula_) {
      if (model_.kernel != Covariance::distance)
        correlate(model_.nu, {model_.table.begin(), model_.table.end()}, values);
      std::ranges::transform(values, k.column(j), [variance = model_.variance](double value) {
        return element_cast<T>(variance * value);
      });
      continue;
    }
    const std::array operands{formula::Elements{values.data(), k.rows, 1}};
    formula_->evaluate(operands, k.rows, 1, wide.empty() ? static_cast<void*>(k.column(j)) : wide.data());
    std::ranges::transform(wide, k.column(j), element_cast<T, Wide>);
  }
}

template void Covariances::fill(Index, Block<float>);
template void Covariances::fill(Index, Block<double>);
template void Covariances::fill(Index, Block<std::complex<float>>);
template void Covariances::fill(Index, Block<Complex>);

}  // namespace tileyard
