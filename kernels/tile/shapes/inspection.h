// What the inspectors of tile kernels share: shapes in messages, and flops counted as LAPACK does.
#pragma once

#include <tileyard/tile.h>

namespace tileyard {

// The shape of op(A).
struct Extent {
  explicit Extent(const TileShape& a, Trans trans = Trans::n)
      : rows(trans == Trans::n ? a.rows() : a.cols()), cols(trans == Trans::n ? a.cols() : a.rows()) {}
  bool operator==(const Extent&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Extent& e) {
    return out << e.rows << " x " << e.cols;
  }

  Index rows;
  Index cols;
};

// Of `count` real operations done in the type of `a`.
inline double flops(const TileShape& a, double count) { return is_complex(a.type()) ? 4 * count : count; }
inline double volume(Index m, Index n, Index k = 1) {
  return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

// A complex factor would silently lose its imaginary part in a real tile.
inline void require_factor_fits(const TileShape& a, Complex factor) {
  if (factor.imag() != 0 && !is_complex(a.type())) {
    throw invalid_input(a.array().name, " holds ", name_of(a.type()), ", so a factor cannot be complex");
  }
}

// The inspector of a kernel whose first two tiles have one shape.
inline double same_shape(TileShape x, TileShape y) {
  if (Extent(x) != Extent(y)) {
    throw invalid_input("the tiles must have one shape, but are ", Extent(x), " and ", Extent(y));
  }
  return 0;
}

// For the kernels behind routines, which anyone may call, but only a routine is likely to call rightly.
inline void require_fit(bool fits) {
  if (!fits) throw invalid_input("the tiles do not have the shapes that this kernel needs");
}
inline void require_fit(bool fits, const char* kernel, const char* needs) {
  if (!fits) throw invalid_input(kernel, " needs ", needs);
}

// The elements down a range's first tile column.
template <class View>
Index total_rows(const RangeOf<View>& range) {
  if (range.size() == 0) return 0;
  const View last = range(range.tile_rows() - 1, 0);
  return last.first_row() + last.rows() - range[0].first_row();
}

}  // namespace tileyard
