// Sorts and running sums down the columns of a tile.
#include <tileyard/kernel.h>

#include <vector>

#include "kernels/tile/arrays/sort_keys.h"
#include "kernels/tile/numbers/wrapping.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class Key>
void sort_each_column(Tile<const void> x, Tile<void> y, std::span<Key> keys) {
  for (Index j = 0; j < x.cols(); ++j) {
    to_keys(x.type(), static_cast<const std::byte*>(x.data()) + j * x.rows() * size_of(x.type()),
            x.first_row(), keys);
    sort_keys(keys);
    from_keys(x.type(), std::span<const Key>(keys),
              static_cast<std::byte*>(y.data()) + j * y.rows() * size_of(y.type()));
  }
}

void sort_columns(Tile<const void> x, Tile<void> y, bool indices) {
  with_key_type(x.type(), indices, [&]<class Key>() {
    std::vector<Key> keys(x.rows());
    sort_each_column(x, y, std::span(keys));
  });
}

void sort_long_columns(Tile<const void> x, Tile<void> y, Tile<void> keys, bool indices) {
  with_key_type(x.type(), indices, [&]<class Key>() {
    require_fit(keys.size() * size_of(keys.type()) >= x.rows() * Index{sizeof(Key)});
    sort_each_column(x, y, std::span(static_cast<Key*>(keys.data()), x.rows()));
  });
}

double inspect_sort(TileShape x, TileShape y, bool indices) {
  require_fit(!is_complex(x.type()) && y.type() == (indices ? ElementType::int64 : x.type()));
  return same_shape(x, y);
}

double inspect_long_sort(TileShape x, TileShape y, TileShape /*keys*/, bool indices) {
  return inspect_sort(x, y, indices);
}

// In NumPy's order and precision, so with its bits.
void running_sums(Tile<const void> any_x, Tiles<const void> before, Tile<void> any_y, Tiles<void> after) {
  with_type(any_x.type(), [&]<class T>() {
    using Sum = std::conditional_t<std::is_integral_v<T>, Index, T>;
    const Tile<const T> x = any_x.as<T>();
    const Tile<Sum> y = any_y.as<Sum>();
    const Sum* start = before.size() > 0 ? before[0].as<Sum>().data() : nullptr;
    Sum* end = after.size() > 0 ? after[0].as<Sum>().data() : nullptr;
    const Index rows = x.rows();
    for (Index j = 0; j < x.cols(); ++j) {
      Sum sum = start != nullptr ? start[j] : -Sum{};  // only a negative zero leaves every float as it is
      for (Index i = 0; i < rows; ++i)
        y(i, j) = sum = static_cast<Sum>(wrapping(sum) + wrapping(static_cast<Sum>(x(i, j))));
      if (end != nullptr) end[j] = sum;
    }
  });
}

double inspect_sums(TileShape x, TileShapes before, TileShape y, TileShapes after) {
  same_shape(x, y);
  for (const TileShapes& carry : {before, after})
    require_fit(carry.size() == 0 || carry[0].size() >= x.cols());
  return volume(x.rows(), x.cols());
}

TILEYARD_KERNEL(sort_columns, .parameters = "X, Y, indices=false",
                .summary = "Y = each column of X in order, or the rows that put it in order.",
                .inspect = inspector<inspect_sort>);
TILEYARD_KERNEL(sort_long_columns, .parameters = "X, Y, keys, indices=false",
                .summary = "As sort_columns, with scratch for the keys of one column.",
                .inspect = inspector<inspect_long_sort>);
TILEYARD_KERNEL(
    running_sums, .parameters = "X, before, Y, after",
    .summary = "Y = the sums down X's columns, from those in `before`. The last also go to `after`.",
    .inspect = inspector<inspect_sums>);

}  // namespace
}  // namespace tileyard
