// Copies between tiles of any two types.
#include <tileyard/kernel.h>

#include "kernels/tile/element_cast.h"
#include "kernels/tile/inspection.h"
#include "kernels/tile/progression.h"
#include "kernels/tile/triangle.h"

namespace tileyard {
namespace {

// to(i, j) = from[i down + j across].
template <class From, class To>
[[gnu::noinline]] void gather(const From* from, Index down, Index across, Block<To> to) {
  if (down == 1) {
    for (Index j = 0; j < to.cols; ++j) {
      std::transform(from + j * across, from + j * across + to.rows, to.column(j), element_cast<To, From>);
    }
    return;
  }
  // A band of few rows reads few columns of a transposed source, and they stay in the cache.
  constexpr Index kBand = 8;
  for (Index band = 0; band < to.rows; band += kBand) {
    const Index end = std::min(band + kBand, to.rows);
    for (Index j = 0; j < to.cols; ++j) {
      for (Index i = band; i < end; ++i) to(i, j) = element_cast<To>(from[i * down + j * across]);
    }
  }
}

// The rectangle of a target tile that a source tile supplies.
struct Part {
  Index row, col, rows, cols;  // within the target
  Index offset, down, across;  // in elements of the source
  bool conjugated;
};

void copy_rectangle(Tile<const void> x, Tile<void> y, const Part& part) {
  with_type(x.type(), [&]<class From>() {
    const Dense<From> dense(x.as<From>());
    with_type(y.type(), [&]<class To>() {
      const Block<To> to = Block<To>(y.as<To>()).part(part.row, part.col, part.rows, part.cols);
      gather(dense.block().data + part.offset, part.down, part.across, to);
      for (Index j = 0; is_complex(type_of<To>) && part.conjugated && j < to.cols; ++j) {
        std::transform(to.column(j), to.column(j) + to.rows, to.column(j), conjugate<To>);
      }
    });
  });
}

void copy(Tile<const void> x, Tile<void> y) {
  copy_rectangle(x, y, {0, 0, y.rows(), y.cols(), 0, 1, x.rows()});
}

// Element (i, j) of Y's array is element (row + i row_step, col + j col_step) of X's array, or of its
// transpose. This copies those that lie in both tiles.
void copy_part(Tile<const void> x, Tile<void> y, Index row, Index col, Index row_step, Index col_step,
               bool transposed, bool conjugated) {
  Interval x_rows{x.first_row(), x.first_row() + x.rows()};
  Interval x_cols{x.first_col(), x.first_col() + x.cols()};
  if (transposed) std::swap(x_rows, x_cols);
  const Index down = transposed ? x.rows() : 1;
  const Index across = transposed ? 1 : x.rows();
  const Progression row_of{row, row_step};
  const Progression col_of{col, col_step};
  const Interval rows = row_of.within(x_rows, {y.first_row(), y.first_row() + y.rows()});
  const Interval cols = col_of.within(x_cols, {y.first_col(), y.first_col() + y.cols()});
  if (rows.size() == 0 || cols.size() == 0) return;
  const Index offset =
      (row_of[rows.begin] - x_rows.begin) * down + (col_of[cols.begin] - x_cols.begin) * across;
  copy_rectangle(
      x, y,
      {rows.begin - y.first_row(), cols.begin - y.first_col(), rows.size(), cols.size(), offset,
       rows.size() > 1 ? down * row_step : 1, cols.size() > 1 ? across * col_step : 0, conjugated});
}

double inspect_part(TileShape x, TileShape /*y*/, Index row, Index col, Index row_step, Index col_step) {
  const Index most = std::max(x.array().rows, x.array().cols);
  const auto is_step = [&](Index step) { return step != 0 && step >= -most && step <= most; };
  require_fit(row >= 0 && row < most && col >= 0 && col < most && is_step(row_step) && is_step(col_step));
  return 0;
}

TILEYARD_KERNEL(copy, .parameters = "X, Y", .summary = "Y = X, converted to the type of Y.",
                .inspect = inspector<same_shape>);
TILEYARD_KERNEL(copy_part,
                .parameters = "X, Y, row=0, col=0, row_step=1, col_step=1, transpose=false, conjugate=false",
                .summary = "Copies the elements that a slice of X's array, as Y's array, has in both tiles.",
                .inspect = inspector<inspect_part>);

}  // namespace
}  // namespace tileyard
