#include <tileyard/kernel.h>

#include "kernels/tile/elementwise/operation.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

// An operand with one row or one column repeats it.
template <class T, class F>
void broadcast(Block<const T> x, Block<const T> y, Block<T> z, const F& f) {
  for (Index j = 0; j < z.cols; ++j) {
    const T* left = x.column(x.cols == 1 ? 0 : j);
    const T* right = y.column(y.cols == 1 ? 0 : j);
    if (x.rows == z.rows && y.rows == z.rows) {
      std::transform(left, left + z.rows, right, z.column(j), f);
    } else if (x.rows == z.rows) {
      std::transform(left, left + z.rows, z.column(j),
                     [&, fixed = *right](T each) { return f(each, fixed); });
    } else {
      for (Index i = 0; i < z.rows; ++i) z(i, j) = f(*left, right[y.rows == 1 ? 0 : i]);
    }
  }
}

void binary(Tile<const void> x, Tile<const void> y, Tile<void> z, Binary op) {
  with_type(z.type(), [&]<class T>() {
    const Dense<T> left(x.as<T>());
    const Dense<T> right(y.as<T>());
    const Block<T> result = z.as<T>();
    with_operation<T>(op, [&](const auto& f) { broadcast(left.block(), right.block(), result, f); });
  });
}

double inspect_binary(TileShape x, TileShape y, TileShape z) {
  for (const TileShape& operand : {x, y}) {
    if ((operand.rows() != 1 && operand.rows() != z.rows()) ||
        (operand.cols() != 1 && operand.cols() != z.cols())) {
      throw invalid_input("a tile of ", Extent(operand), " cannot be broadcast to ", Extent(z));
    }
  }
  return volume(z.rows(), z.cols());
}

void unary(Tile<const void> x, Tile<void> y, Unary op) {
  with_type(x.type(), [&]<class T>() {
    const Dense<T> dense(x.as<T>());
    const T* from = dense.block().data;
    with_operation<T>(op, [&](const auto& f) {
      std::transform(from, from + x.size(), y.as<decltype(f(T()))>().begin(), f);
    });
  });
}

TILEYARD_KERNEL(binary, .parameters = "X, Y, Z, op",
                .summary = "Z = op(X, Y), element by element. One row or one column is broadcast.",
                .inspect = inspector<inspect_binary>);
TILEYARD_KERNEL(unary, .parameters = "X, Y, op", .summary = "Y = op(X), element by element.",
                .inspect = inspector<same_shape>);

}  // namespace
}  // namespace tileyard
