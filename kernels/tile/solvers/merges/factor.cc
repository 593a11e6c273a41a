// A merge's factor: the order and the lengths of its columns, and products with its tiles.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/numbers/lanes.h"
#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/shapes/scratch.h"
#include "kernels/tile/solvers/merges/records.h"

namespace tileyard::merge {
namespace {

TILEYARD_VECTORISED void divide_by_gaps(const double* d, const double* weights, Index count,
                                        const Column& given, bool singular, double scale, double* out) {
  const Column root = given;
  for (Index i = 0; i < count; ++i)
    out[i] = weights[i] / (weights[i] == 0 ? 1 : gap(d[i], root, singular)) * scale;
}

// Some rows of the right or the left factor.
class FactorRows {
 public:
  FactorRows(std::vector<Row> rows, bool singular, bool left)
      : rows_(std::move(rows)), singular_(singular), left_(left) {
    for (const Row& row : rows_) {
      if (left && row.pole == 0 && row.left != 0) joint_ = std::ssize(d_);
      d_.push_back(row.d);
      weights_.push_back(left ? row.left : row.right);
    }
  }

  void compute(const Column& column, double* out) const {
    if (column.chain < 0) {
      const double scale = left_ ? column.left : column.right;
      divide_by_gaps(d_.data(), weights_.data(), std::ssize(d_), column, singular_, scale, out);
      if (joint_ >= 0) out[joint_] = -scale;
      return;
    }
    const bool unit = left_ && column.null != 0;
    for (const Row& row : rows_) {
      const bool reached = row.chain == column.chain && row.place <= column.place;
      const double element =
          row.place < column.place ? (unit ? 0 : column.earlier * row.z) : (unit ? 1 : column.own);
      *out++ = reached ? element : 0;
    }
  }

 private:
  std::vector<Row> rows_;
  bool singular_, left_;
  std::vector<double> d_, weights_;
  Index joint_ = -1;  // the row of the left factor that belongs to neither half
};

double sum_of_squares(const std::vector<double>& x) {
  return fold_lanes<double>(x.data(), std::ssize(x), [](double y) { return y * y; }, std::plus<>());
}

// Also gives the ends of the merge's vectors, from those of the upper `split` and the others.
void sort_merge(Tiles<const double> unsorted, Tiles<const double> rows, Tiles<const double> old_ends,
                OutTile<double> sorted, OutTile<double> ends, Index split, bool singular) {
  std::vector<Column> columns = records_in<Column>(unsorted);
  std::ranges::stable_sort(columns, {},
                           [&](const Column& c) { return std::pair(c.null, singular ? -c.value : c.value); });
  Column* const own = &columns[sorted.first_col() - unsorted[0].first_col()];
  const std::vector<Ends> halves = records_in<Ends>(old_ends);
  const FactorRows right(records_in<Row>(rows), singular, false);
  const FactorRows left(singular ? records_in<Row>(rows) : std::vector<Row>(), singular, true);
  std::vector<double> elements(columns.size());
  std::vector<Ends> found;
  for (Column& column : std::span(own, sorted.cols())) {
    if (singular && column.chain < 0) {
      left.compute(column, elements.data());
      column.left = 1 / std::sqrt(sum_of_squares(elements));
    }
    right.compute(column, elements.data());
    if (column.chain < 0) column.right = 1 / std::sqrt(sum_of_squares(elements));
    double first = 0, last = 0;
    for (Index i = 0; i < split; ++i) first += halves[i].first * elements[i];
    for (Index i = split; i < std::ssize(halves); ++i) last += halves[i].last * elements[i];
    found.push_back({column.value, first * column.right, last * column.right});
  }
  store(own, sorted);
  store(found.data(), ends);
}

// product += Z S, for the tile of S with these rows and columns. A `fresh` product counts as zero.
template <class T>
void merge_product(Tile<const T> z, Tile<const double> rows, Tile<const double> columns, Tile<T> product,
                   bool singular, bool left, bool fresh) {
  // Smaller elements count for nothing, and their products would be subnormal, and slow.
  constexpr double kNegligible = sizeof(Real<T>) == sizeof(float) ? 1e-18 : 1e-100;
  const FactorRows factor(records_in<Row>(rows), singular, left);
  const Scratch<T> s(rows.cols(), columns.cols());
  std::vector<double> elements(s.rows);
  bool empty = true;
  for (Index j = 0; const Column& column : records_in<Column>(columns)) {
    factor.compute(column, elements.data());
    std::ranges::transform(elements, s.column(j),
                           [](double x) { return static_cast<Real<T>>(std::abs(x) < kNegligible ? 0 : x); });
    empty = empty && std::all_of(s.column(j), s.column(j) + s.rows, [](T x) { return x == T(0); });
    ++j;
  }
  if (fresh && (empty || s.cols < product.cols())) std::ranges::fill(product, T(0));
  if (empty) return;
  blas::gemm<T>(Trans::n, Trans::n, 1, Block<const T>(z).part(0, 0, z.rows(), s.rows), s, fresh ? 0 : 1,
                Block<T>(product).part(0, 0, z.rows(), s.cols));
}

double inspect_sort(TileShapes unsorted, TileShapes rows, TileShapes old_ends, TileShape sorted,
                    TileShape ends, Index split) {
  const Index m = count_in<Column>(unsorted);
  require_fit(count_in<Row>(rows) == m && count_in<Ends>(old_ends) == m && lies_in(sorted, unsorted, m) &&
              count_in<Column>(sorted) == count_in<Ends>(ends) && split >= 0 && split <= m);
  return 80 * volume(m, sorted.cols());
}
double inspect_product(TileShape z, TileShape rows, TileShape columns, TileShape product) {
  require_fit(z.rows() == product.rows() && count_in<Row>(rows) <= z.cols() &&
              count_in<Column>(columns) <= product.cols());
  return flops(z, 2 * volume(z.rows(), rows.cols(), columns.cols()));
}

TILEYARD_KERNEL(sort_merge, .parameters = "columns, rows, old_ends, sorted, ends, split, singular=false",
                .summary = "One tile of a merge's columns, sorted by value and normalised.",
                .inspect = inspector<inspect_sort>);
TILEYARD_GENERIC_KERNEL(merge_product,
                        .parameters = "Z, rows, columns, product, singular=false, left=false, fresh=false",
                        .summary = "Adds the product of Z with one tile of a merge's factor.",
                        .inspect = inspector<inspect_product>);

}  // namespace
}  // namespace tileyard::merge
