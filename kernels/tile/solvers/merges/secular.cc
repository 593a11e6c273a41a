// The roots of a merge's secular equation, and the weights for which they are exact (Gu and Eisenstat, 1994).
// Vectors from the given weights would not be orthogonal.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/solvers/merges/records.h"

namespace tileyard::merge {
namespace {

// Those that deflation has left.
std::vector<Pole> poles_in(const Tiles<const double>& tiles) {
  std::vector<Pole> poles = records_in<Pole>(tiles);
  require_fit(poles[0].count >= 0 && poles[0].count <= static_cast<double>(poles.size()));
  poles.resize(static_cast<std::size_t>(poles[0].count));
  return poles;
}

class SecularEquation {
 public:
  SecularEquation(const std::vector<Pole>& poles, bool singular)
      : singular_(singular), rho_(poles[0].rho), delta_(poles.size()), work_(poles.size()) {
    double squares = 0;
    for (const Pole& pole : poles) squares += pole.z * pole.z;
    rho_ *= squares;
    for (const Pole& pole : poles) {
      d_.push_back(pole.d);
      z_.push_back(pole.z / std::sqrt(squares));
    }
  }

  // The nearer pole, and the root's distance from it.
  std::pair<double, double> root(Index i) {
    if (d_.size() == 1) return {d_[0], singular_ ? std::sqrt(rho_) : rho_};
    if (d_.size() == 2 && !singular_) return root_of_two(i);
    if (!lapack::secular_root(singular_, d_, z_.data(), rho_, i, delta_.data(), work_.data()))
      fail_to_converge();
    const Index nearer = i + 1 < std::ssize(d_) && std::abs(delta_[i + 1]) < std::abs(delta_[i]) ? i + 1 : i;
    return {d_[nearer], -delta_[nearer]};
  }

 private:
  // LAPACK gives no distances for these.
  std::pair<double, double> root_of_two(Index i) const {
    const double apart = d_[1] - d_[0], a = rho_ * z_[0] * z_[0], b = rho_ * z_[1] * z_[1];
    const double middle = apart - a - b, root = std::sqrt(middle * middle + 4 * b * apart);
    if (i == 1) return {d_[1], middle > 0 ? 2 * b * apart / (middle + root) : (root - middle) / 2};
    if (const double offset = 2 * a * apart / (apart + a + b + root); 2 * offset <= apart)
      return {d_[0], offset};
    return {d_[1], middle > 0 ? -(middle + root) / 2 : -2 * b * apart / (root - middle)};
  }

  bool singular_;
  double rho_;
  std::vector<double> d_, z_, delta_, work_;
};

void secular_roots(Tiles<const double> all, Tile<double> tile, bool singular) {
  const std::vector<Pole> poles = poles_in(all);
  const Index first = tile.first_col() - all[0].first_col(),
              count = std::min(tile.cols(), std::ssize(poles) - first);
  if (count <= 0) return;
  SecularEquation equation(poles, singular);
  std::vector<Column> columns = records_in<Column>(tile);
  for (Index k = 0; k < count; ++k) {
    const auto [origin, offset] = equation.root(first + k);
    columns[k] = {std::ldexp(origin + offset, static_cast<int>(poles[0].exponent)), origin, offset};
  }
  store(columns.data(), tile);
}

TILEYARD_VECTORISED void multiply_by_ratios(const double* d, Index count, double pole, const Column& given,
                                            bool singular, double* products) {
  const Column root = given;
  for (Index k = 0; k < count; ++k) {
    const double apart = (d[k] - pole) * (singular ? d[k] + pole : 1);
    products[k] *= gap(d[k], root, singular) / (d[k] == pole ? 1 : apart);
  }
}

// z_j² = ∏ gap(d_j, root i) / ∏ gap(d_j, pole i ≠ j), in the order of i.
void secular_weights(Tiles<const double> all, Tiles<const double> columns, Tile<double> tile, bool singular) {
  const std::vector<Pole> poles = poles_in(all);
  const std::vector<Column> roots = records_in<Column>(columns);
  std::vector<Row> rows = records_in<Row>(tile);
  std::vector<Row*> weighted;
  std::vector<double> d;
  for (Row& row : rows) {
    if (row.pole < 0) continue;
    require_fit(row.pole < static_cast<double>(poles.size()));
    weighted.push_back(&row);
    d.push_back(poles[static_cast<std::size_t>(row.pole)].d);
  }
  std::vector<double> squares(d.size(), 1.0);
  for (std::size_t i = 0; i < poles.size(); ++i)
    multiply_by_ratios(d.data(), std::ssize(d), poles[i].d, roots[i], singular, squares.data());
  for (std::size_t k = 0; k < d.size(); ++k) {
    Row& row = *weighted[k];
    row.d = d[k];
    row.right = row.share *
                std::copysign(std::sqrt(std::abs(squares[k])), poles[static_cast<std::size_t>(row.pole)].z);
    if (row.pole > 0) row.left = row.d * row.right;
  }
  store(rows.data(), tile);
}

// A division takes as long as this many flops of a product, and a root needs a few for each pole.
constexpr double kFlopsOfADivision = 20;

double inspect_roots(TileShapes poles, TileShape columns) {
  const Index m = count_in<Pole>(poles);
  require_fit(count_in<Column>(columns) > 0 && lies_in(columns, poles, m));
  return 16 * kFlopsOfADivision * volume(m, columns.cols());
}
double inspect_weights(TileShapes poles, TileShapes columns, TileShape rows) {
  const Index m = count_in<Pole>(poles);
  require_fit(count_in<Column>(columns) == m);
  return kFlopsOfADivision * volume(m, count_in<Row>(rows));
}

TILEYARD_KERNEL(secular_roots, .parameters = "poles, columns, singular=false",
                .summary = "One tile of the roots of a secular equation.",
                .inspect = inspector<inspect_roots>);
TILEYARD_KERNEL(secular_weights, .parameters = "poles, columns, rows, singular=false",
                .summary = "One tile of the weights for which those roots are exact.",
                .inspect = inspector<inspect_weights>);

}  // namespace
}  // namespace tileyard::merge
