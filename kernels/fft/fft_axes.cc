// Transforms the lines that lie wholly within a row or a column of tiles. A few lines at a time are gathered
// into the cache, transformed and put back, so nothing as large as the tiles is ever transposed.
#include <tileyard/kernel.h>

#include <cmath>
#include <optional>

#include "kernels/fft/batch_transform.h"
#include "kernels/fft/slab.h"

namespace tileyard {
namespace {

constexpr Index kBatchElements = 8192;  // both buffers fit the second-level cache
constexpr Index kFewestSideBySide = 4;  // a cache line of them
constexpr Index kPadding = 2;           // keeps strides off the powers of two
constexpr Index kPrefetchAhead = 8;

// `count` lines of `length` elements. The first starts at (row, col).
struct Lines {
  struct Step {
    Index down, right;
  };

  Index row, col, count, length;
  Step along;  // from an element to the next
  Step apart;  // from a line to the next
  // Whether neighbours in memory belong to neighbouring lines, rather than to one line.
  bool side_by_side;

  // The kth of the runs that make up lines first..first + lines.
  Run run(Index first, Index lines, Index k) const {
    const Index line = side_by_side ? first : first + k;
    const Index element = side_by_side ? k : 0;
    return {row + line * apart.down + element * along.down, col + line * apart.right + element * along.right,
            side_by_side ? lines : length, (side_by_side ? apart : along).down != 0};
  }
};

Index extent_of(const ty_array& array, Index axis) {
  if (array.dimensions > 2) return array.extents[axis];
  return axis == 0 ? array.rows : array.cols;
}

// One task's work along one axis.
template <class T>
class AxisPass {
 public:
  AxisPass(Task task, const Slab<const T>& from, const Slab<T>& to, bool inverse, double scale)
      : task_(task), from_(from), to_(to), inverse_(inverse), scale_(static_cast<Real<T>>(scale)) {}

  void run(const ty_array& array, Index axis) {
    const Index length = extent_of(array, axis);
    const bool flat = std::min(array.tile_height, to_.rows()) < kFewestSideBySide;
    if (axis == 0) return transform({0, 0, to_.cols(), length, {1, 0}, {0, 1}, flat});
    Index stride = 1;
    for (Index later = axis + 1; later < array.dimensions; ++later) stride *= extent_of(array, later);
    if (!flat) {
      for (Index block = 0; block < to_.cols(); block += length * stride) {
        for (Index col = block; col < block + stride; ++col)
          transform({0, col, to_.rows(), length, {0, stride}, {1, 0}, true});
      }
      return;
    }
    for (Index row = 0; row < to_.rows(); ++row) {
      if (stride == 1) transform({row, 0, to_.cols() / length, length, {0, 1}, {0, length}, false});
      for (Index block = 0; stride > 1 && block < to_.cols(); block += length * stride)
        transform({row, block, stride, length, {0, stride}, {0, 1}, true});
    }
  }

 private:
  // The whole batches and the last one each keep their buffers.
  const BatchTransform<T>& batch_for(const Lines& lines, Index count, bool whole) {
    const BatchShape shape{.length = lines.length,
                           .lines = count,
                           .in_step = lines.side_by_side && count > 1 ? count + kPadding : 1,
                           .in_line = lines.side_by_side ? 1 : lines.length,
                           .out_line = lines.length + (lines.side_by_side ? 2 * kPadding : 0),
                           .inverse = inverse_};
    std::optional<BatchTransform<T>>& batch = whole ? whole_ : last_;
    if (!batch || batch->shape() != shape) batch.emplace(shape);
    return *batch;
  }

  void transform(const Lines& lines) {
    const Index most = std::max(kBatchElements / lines.length, lines.side_by_side ? kFewestSideBySide : 1);
    for (Index first = 0; first < lines.count && !task_.stopping(); first += most) {
      const Index count = std::min(most, lines.count - first);
      const BatchTransform<T>& batch = batch_for(lines, count, count == most);
      const BatchShape& shape = batch.shape();
      const Index runs = lines.side_by_side ? lines.length : count;
      for (Index k = 0; k < runs; ++k) {
        if (lines.side_by_side && k + kPrefetchAhead < runs)
          from_.prefetch(lines.run(first, count, k + kPrefetchAhead));
        from_.read(lines.run(first, count, k),
                   batch.in() + k * (lines.side_by_side ? shape.in_step : shape.in_line));
      }
      batch.run();
      for (Index k = 0; k < runs; ++k) {
        to_.write(lines.run(first, count, k), batch.out() + k * (lines.side_by_side ? 1 : shape.out_line),
                  lines.side_by_side ? shape.out_line : 1, scale_);
      }
    }
  }

  Task task_;
  const Slab<const T>& from_;
  const Slab<T>& to_;
  bool inverse_;
  Real<T> scale_;
  std::optional<BatchTransform<T>> whole_, last_;
};

template <class T>
void transform_axes(Task task, Tiles<const void> x, Tiles<void> y, Index first, Index last, bool inverse,
                    double scale) {
  const Slab<T> to(y);
  for (Index axis = last; axis >= first; --axis) {
    const Slab<const T> from = axis == last && x.size() > 0 ? Slab<const T>(x) : Slab<const T>(y);
    AxisPass<T>(task, from, to, inverse, axis == first ? scale : 1).run(y[0].array(), axis);
  }
}

void fft_axes(Task task, Tiles<const void> x, Tiles<void> y, Index first, Index last, bool inverse,
              double scale) {
  const auto transform = y[0].type() == ElementType::complex64 ? transform_axes<std::complex<float>>
                                                               : transform_axes<std::complex<double>>;
  transform(task, x, y, first, last, inverse, scale);
}

double inspect(TileShapes x, TileShapes y, Index first, Index last) {
  if (y.size() == 0 || !is_complex(y[0].type())) throw invalid_input("Y needs tiles of complex numbers");
  const ty_array& array = y[0].array();
  if (first < 0 || first > last || last >= array.dimensions)
    throw invalid_input(array.name, " has no axes ", first, " to ", last);
  if (array.structure != TY_FULL || (first == 0 && y.tile_rows() != array.tile_rows) ||
      (last > 0 && y.tile_cols() != array.tile_cols)) {
    throw invalid_input("the tiles of Y must hold whole lines of a full array along these axes");
  }
  double elements = 0;
  bool alike = x.size() == 0 || (x.tile_rows() == y.tile_rows() && x.tile_cols() == y.tile_cols());
  for (Index k = 0; k < y.size() && alike; ++k) {
    elements += static_cast<double>(y[k].size());
    alike = x.size() == 0 || (x[k].rows() == y[k].rows() && x[k].cols() == y[k].cols());
  }
  if (!alike) throw invalid_input("X must have the tiles of Y, or none");
  double flops = 0;
  for (Index axis = first; axis <= last; ++axis) flops += 5 * elements * std::log2(extent_of(array, axis));
  return flops;
}

void fft_store_line(Tile<const void> line, Tiles<void> y, Index row, Index col) {
  const auto store = [&]<class T>() {
    const Slab<T> to(y);
    const Run run{row + line.first_row() - y[0].first_row(), col - y[0].first_col(), line.rows(), true};
    if (line.cols() != 1 || run.row < 0 || run.row > to.rows() - run.count || run.col < 0 ||
        run.col >= to.cols())
      throw invalid_input("the tiles of Y must hold this part of the line");
    to.write(run, line.as<T>().data(), 1, 1);
  };
  if (y.size() == 0) throw invalid_input("Y needs tiles");
  if (line.type() == ElementType::complex64)
    store.operator()<std::complex<float>>();
  else
    store.operator()<std::complex<double>>();
}

TILEYARD_KERNEL(
    fft_store_line, .parameters = "line, Y, row, col",
    .summary = "Copies a tile of a vector to where it lies if the vector starts at (row, col) of Y.");
TILEYARD_KERNEL(
    fft_axes, .parameters = "X, Y, first, last, inverse=false, scale=1",
    .summary = "Y = the transform of X along the axes first to last. Without tiles in X, that of Y.",
    .inspect = inspector<inspect>);

}  // namespace
}  // namespace tileyard
