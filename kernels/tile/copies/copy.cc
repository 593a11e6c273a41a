// Copies between tiles of any two types.
#include <tileyard/kernel.h>

#include <optional>

#include "kernels/tile/copies/progression.h"
#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// The offset of the first element that `type` does not hold.
std::optional<Index> first_unfit(Tile<const void> x, ElementType type, bool exact) {
  if (!may_not_fit(x.type(), type)) return std::nullopt;
  return with_any_type(x.type(), [&]<class From>() {
    const Tile<const From> from = x.as<From>();
    return with_any_type(type, [&]<class To>() -> std::optional<Index> {
      for (Index j = 0; j < from.cols(); ++j) {
        const RowRange rows = meaningful_rows(from, j);
        for (Index i = rows.begin; i < rows.end; ++i) {
          if (!fits<To>(from(i, j), exact)) return i + j * from.rows();
        }
      }
      return std::nullopt;
    });
  });
}

// Writes that element's position in the whole array, row + col * rows, or infinity if there is none.
void find_unfit(Tile<const void> x, Tile<double> out, Index type, bool exact) {
  const std::optional<Index> place = first_unfit(x, static_cast<ElementType>(type), exact);
  out[0] = std::numeric_limits<double>::infinity();
  if (!place) return;
  const Index row = x.first_row() + *place % x.rows();
  const Index col = x.first_col() + *place / x.rows();
  out[0] = static_cast<double>(row + col * x.array().rows);
}

double inspect_unfit(TileShape /*x*/, TileShape /*out*/, Index type) {
  if (type < TY_FLOAT32 || type > static_cast<Index>(kLastElementType))
    throw invalid_input("there is no element type ", type);
  return 0;
}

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
  bool conjugated, mirrored;
};

void copy_rectangle(Tile<const void> x, Tile<void> y, const Part& part) {
  with_any_type(x.type(), [&]<class From>() {
    const Dense<From> dense(x.as<From>());
    with_any_type(y.type(), [&]<class To>() {
      const Block<To> to = Block<To>(y.as<To>()).part(part.row, part.col, part.rows, part.cols);
      gather(dense.block().data + part.offset, part.down, part.across, to);
      for (Index j = 0; is_complex(type_of<To>) && j < to.cols; ++j) {
        To* const column = to.column(j);
        if (part.mirrored) std::transform(column, column + to.rows, column, mirror_image<To>);
        if (part.conjugated) std::transform(column, column + to.rows, column, conjugate<To>);
      }
    });
  });
}

void copy(Tile<const void> x, Tile<void> y) {
  if (const std::optional<Index> place = first_unfit(x, y.type(), false)) {
    throw invalid_input("the element of ", x.array().name, " at row ", x.first_row() + *place % x.rows() + 1,
                        ", column ", x.first_col() + *place / x.rows() + 1, " does not fit ", y.array().name,
                        ", which holds ", name_of(y.type()));
  }
  copy_rectangle(x, y, {0, 0, y.rows(), y.cols(), 0, 1, x.rows()});
}

// Element (i, j) of Y's array is element (row + i row_step, col + j col_step) of X's array, or of its
// transpose. This copies those that lie in both tiles. With `mirrored`, X stands for its mirror image.
void copy_part(Tile<const void> x, Tile<void> y, Index row, Index col, Index row_step, Index col_step,
               bool transposed, bool conjugated, bool mirrored) {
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
       rows.size() > 1 ? down * row_step : 1, cols.size() > 1 ? across * col_step : 0, conjugated, mirrored});
}

void complete_symmetric(Tile<void> a) {
  require_fit(a.rows() == a.cols());
  with_any_type(a.type(), [&]<class T>() { complete<T>(a.as<T>(), Structure::symmetric); });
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
                .parameters =
                    "X, Y, row=0, col=0, row_step=1, col_step=1, transpose=false, conjugate=false, "
                    "mirror=false",
                .summary = "Copies the elements that a slice of X's array, as Y's array, has in both tiles.",
                .inspect = inspector<inspect_part>);
TILEYARD_KERNEL(complete_symmetric, .parameters = "A",
                .summary = "Sets the upper triangle of a tile to the mirror image of the lower.");
TILEYARD_KERNEL(find_unfit, .parameters = "X, out, type, exact=false",
                .summary = "The position of the first element that another type does not hold.",
                .inspect = inspector<inspect_unfit>);

}  // namespace
}  // namespace tileyard
