// One tile of a Gauss-Seidel sweep:  u(i,j) = (((u(i-1,j) + u(i+1,j)) + u(i,j-1)) + u(i,j+1)) / 4.
//
// Down a column, each element waits for four operations on the one before. So several columns go down
// together, each one row behind the one on its left. Every element still sees the values that it would see
// in sequence.
#include <tileyard/stencil.h>

#include <array>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

constexpr Index kColumns = 6;

template <class T>
T average(T north, T south, T west, T east) {
  return (north + south + west + east) * Real<T>(0.25);
}

template <class T>
class TileSweep {
 public:
  TileSweep(Tile<T> u, Halo<T> halo)
      : u_(u),
        halo_(halo),
        first_row_(u.first_row() == 0 ? 1 : 0),
        end_row_(std::min(u.rows(), u.array().rows - 1 - u.first_row())) {}

  void run() {
    const Index end = std::min(u_.cols(), u_.array().cols - 1 - u_.first_col());
    const bool tall = u_.rows() > kColumns + 1;
    for (Index j = u_.first_col() == 0 ? 1 : 0; j < end;) {
      if (tall && j > 0 && j + kColumns < u_.cols()) {
        relax_together(j);
        j += kColumns;
      } else {
        relax(j++, first_row_, end_row_);
      }
    }
  }

 private:
  const T* column(Index j) const { return j >= 0 && j < u_.cols() ? u_.column(j) : &halo_.around(u_, 0, j); }

  void relax(Index j, Index begin, Index end) {
    T* centre = u_.column(j);
    const T* west = column(j - 1);
    const T* east = column(j + 1);
    const T below = halo_.around(u_, u_.rows(), j);
    T north = begin == 0 ? halo_.around(u_, -1, j) : centre[begin - 1];
    for (Index i = begin; i < end; ++i) {
      centre[i] = north = average(north, i + 1 < u_.rows() ? centre[i + 1] : below, west[i], east[i]);
    }
  }

  // The columns from j on, with neighbours inside the tile on both sides.
  void relax_together(Index j) {
    const Index rows = u_.rows();
    const Index begin = kColumns;
    const Index end = rows - 1;
    std::array<T, kColumns> north;
    for (Index c = 0; c < kColumns; ++c) {
      relax(j + c, first_row_, begin - c);
      north[c] = u_(begin - c - 1, j + c);
    }
    for (T* first = &u_(begin, j); first != &u_(end, j); ++first) {
#pragma GCC unroll 8
      for (Index c = 0; c < kColumns; ++c) {
        T* centre = first + c * (rows - 1);
        *centre = north[c] = average(north[c], centre[1], centre[-rows], centre[rows]);
      }
    }
    for (Index c = 0; c < kColumns; ++c) relax(j + c, end - c, end_row_);
  }

  Tile<T> u_;
  Halo<T> halo_;
  Index first_row_;
  Index end_row_;
};

template <class T>
void gauss_seidel(Tile<T> u, Halo<T> halo) {
  halo.require_around(u);
  TileSweep<T>(u, halo).run();
}

double inspect_gauss_seidel(TileShape u) {
  return (is_complex(u.type()) ? 8 : 4) * volume(u.rows(), u.cols());
}

TILEYARD_GENERIC_KERNEL(gauss_seidel, .parameters = "U, halo",
                        .summary = "One tile of a five-point Gauss-Seidel sweep, for stencil.",
                        .inspect = inspector<inspect_gauss_seidel>);

}  // namespace
}  // namespace tileyard
