// Each kernel finds the first bad element of a tile, by columns. It writes that element's position in the
// whole array, row + col * rows, or infinity if there is none.
#include <tileyard/kernel.h>

#include <functional>

#include "kernels/tile/checks/asymmetry.h"
#include "kernels/tile/numbers/lanes.h"
#include "kernels/tile/numbers/vectorised.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

constexpr double kNowhere = std::numeric_limits<double>::infinity();

double position(const TileShape& a, Index i, Index j) {
  return static_cast<double>(a.first_row() + i + (a.first_col() + j) * a.array().rows);
}

// Zero times a finite number is zero, and times any other is NaN.
template <class R>
TILEYARD_VECTORISED bool all_finite(const R* x, Index n) {
  return fold_lanes<R>(x, n, [](R element) { return element * 0; }, std::plus()) == 0;
}

template <class T>
bool all_finite(const std::complex<T>* x, Index n) {
  return all_finite(reinterpret_cast<const T*>(x), 2 * n);
}

template <class T>
void find_nonfinite(Tile<const T> a, Tile<double> out) {
  out[0] = kNowhere;
  if (all_finite(a.data(), a.size())) return;
  for (Index j = 0; j < a.cols(); ++j) {
    const RowRange rows = meaningful_rows(a, j);
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (all_finite(&a(i, j), 1)) continue;
      out[0] = position(a, i, j);
      return;
    }
  }
}

void find_zero_on_diagonal(Tile<const void> any, Tile<double> out) {
  out[0] = kNowhere;
  with_any_type(any.type(), [&]<class T>() {
    const Tile<const T> d = any.as<T>();
    const T* zero = std::find(d.begin(), d.end(), T(0));
    if (zero != d.end()) out[0] = position(d, zero - d.begin(), 0);
  });
}

// Whether `a` is finite and exactly the adjoint of `mirror`, as it nearly always is. Blocks keep both in
// cache.
template <class T>
bool is_adjoint(Block<const T> a, Block<const T> mirror) {
  constexpr Index kBand = 8;
  bool equal = true;
  for (Index band = 0; band < a.cols; band += kBand) {
    const Index end = std::min(band + kBand, a.cols);
    for (Index i = 0; i < a.rows; ++i) {
      if (end + kBand <= a.cols) __builtin_prefetch(&mirror(end + kBand - 1, i), 0, 2);
      for (Index j = band; j < end; ++j) equal &= a(i, j) == conjugate(mirror(j, i));
    }
  }
  if constexpr (std::is_integral_v<T>)
    return equal;
  else
    return equal && all_finite(a.data, a.rows * a.cols);
}

// NaN and infinity count as bad too.
void find_asymmetry(Tile<const void> lower, Tile<const void> upper, Tile<const void> row_diagonal,
                    Tile<const void> col_diagonal, Tile<double> out) {
  out[0] = with_any_type(lower.type(), [&]<class T>() {
    const Tile<const T> a = lower.as<T>();
    const Tile<const T> mirror = upper.as<T>();
    if (is_adjoint<T>(a, mirror)) return kNowhere;
    const T* d_row = row_diagonal.as<T>().data();
    const T* d_col = col_diagonal.as<T>().data();
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < a.rows(); ++i) {
        if (differs(a(i, j), mirror(j, i), d_row[i], d_col[j])) return position(a, i, j);
      }
    }
    return kNowhere;
  });
}

double inspect_asymmetry(TileShape lower, TileShape upper, TileShape row_diagonal, TileShape col_diagonal) {
  require_fit(Extent(lower) == Extent(upper, Trans::t) && row_diagonal.size() == lower.rows() &&
              col_diagonal.size() == lower.cols());
  return 0;
}

TILEYARD_GENERIC_KERNEL(find_nonfinite, .parameters = "A, out",
                        .summary = "The position of the first NaN or infinity.");
TILEYARD_KERNEL(find_zero_on_diagonal, .parameters = "diagonal, out",
                .summary = "The position of the first zero in a tile of a vector.");
TILEYARD_KERNEL(
    find_asymmetry, .parameters = "lower, upper, row_diagonal, col_diagonal, out",
    .summary = "The position of the first element that is not its mirror image, but for rounding.",
    .inspect = inspector<inspect_asymmetry>);

}  // namespace
}  // namespace tileyard
