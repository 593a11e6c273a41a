// The parts of the matrix that LAPACK solves.
#include <tileyard/kernel.h>

#include <cmath>

#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/shapes/scratch.h"
#include "kernels/tile/solvers/merges/records.h"

namespace tileyard::merge {
namespace {

// Without its last row, the matrix has one column too many. Rotations from the right empty that.
void triplets_with_null(std::vector<double>& d, std::vector<double>& e, Block<double> u, Block<double> vt) {
  const Index last = std::ssize(d) - 1;
  std::vector<std::pair<double, double>> rotations(last);
  for (Index k = last - 1; k >= 0; --k) {
    const double loose = k == last - 1 ? e[k] : -rotations[k + 1].second * e[k];
    if (k < last - 1) e[k] *= rotations[k + 1].first;
    const double length = std::hypot(d[k], loose);
    const bool negligible = length < std::numeric_limits<double>::min();
    rotations[k] = negligible ? std::pair(1.0, 0.0) : std::pair(d[k] / length, loose / length);
    d[k] = length;
  }
  d[last] = 0;
  u(last, last) = vt(last, last) = 1;
  if (last > 0 && !lapack::bdsdc(d.data(), e.data(), u.part(0, 0, last, last), vt.part(0, 0, last, last)))
    fail_to_converge();
  for (Index k = 0; k < last; ++k) {
    const auto [c, s] = rotations[k];
    for (Index j = 0; j <= last; ++j)
      vt(j, k) = c * vt(j, k) - s * std::exchange(vt(j, last), s * vt(j, k) + c * vt(j, last));
  }
}

template <class T>
void solve_leaf(Tile<const double> tile, Tiles<const double> before, OutTile<double> ends, Tiles<T> right,
                Tiles<T> left, bool singular) {
  const Index n = tile.cols();
  std::vector<double> d, e;
  for (const Line& line : records_in<Line>(tile)) {
    d.push_back(line.diagonal);
    e.push_back(line.beside);
  }
  const Scratch<double> u(singular ? n : 0, n), z(n, n);
  if (!singular) {
    if (before.size() > 0) d[0] -= std::abs(records_in<Line>(before).back().beside);
    d[n - 1] -= std::abs(e[n - 1]);
    if (!lapack::stedc(d.data(), e.data(), z)) fail_to_converge();
  } else if (tile.first_col() + n < tile.array().cols) {
    triplets_with_null(d, e, u, z);
  } else if (!lapack::bdsdc(d.data(), e.data(), u, z)) {
    fail_to_converge();
  }
  const auto vector = [&](Index i, Index j) { return singular ? z(j, i) : z(i, j); };
  std::vector<Ends> found;
  for (Index j = 0; j < n; ++j) {
    found.push_back({d[j], vector(0, j), vector(n - 1, j)});
    for (Index i = 0; right.size() > 0 && i < n; ++i) right[0](i, j) = static_cast<Real<T>>(vector(i, j));
    for (Index i = 0; left.size() > 0 && i < n; ++i) left[0](i, j) = static_cast<Real<T>>(u(i, j));
  }
  store(found.data(), ends);
}

// For a matrix that is a single leaf: a merge whose factor is the identity.
void keep_leaf(Tile<const double> ends, OutTile<double> rows, OutTile<double> columns) {
  std::vector<Row> of_rows;
  std::vector<Column> of_columns;
  for (const Ends& found : records_in<Ends>(ends)) {
    const auto chain = static_cast<double>(of_rows.size());
    of_rows.push_back({.chain = chain});
    of_columns.push_back({.value = found.value, .chain = chain});
  }
  store(of_rows.data(), rows);
  store(of_columns.data(), columns);
}

double inspect_leaf(TileShape lines, TileShapes before, TileShape ends, TileShapes right, TileShapes left,
                    bool singular) {
  constexpr Index kLargestLeaf = 1 << 14;
  const Index n = count_in<Line>(lines);
  require_fit(count_in<Ends>(ends) == n && n <= kLargestLeaf &&
              (before.size() == 0 || count_in<Line>(before) > 0) && (singular || left.size() == 0));
  for (const TileShapes& z : {right, left})
    require_fit(z.size() == 0 || (z[0].rows() == n && z[0].cols() >= n));
  return (singular ? 8 : 4) * volume(n, n, n);
}
double inspect_keep(TileShape ends, TileShape rows, TileShape columns) {
  require_fit(count_in<Row>(rows) == count_in<Ends>(ends) && count_in<Column>(columns) == rows.cols());
  return 0;
}

TILEYARD_GENERIC_KERNEL(
    solve_leaf, .parameters = "lines, before, ends, right, left, singular=false",
    .summary = "The values and vectors of one part of a tridiagonal or bidiagonal matrix.",
    .inspect = inspector<inspect_leaf>);
TILEYARD_KERNEL(keep_leaf, .parameters = "ends, rows, columns",
                .summary = "Describes a merge that changes nothing.", .inspect = inspector<inspect_keep>);

}  // namespace
}  // namespace tileyard::merge
