#include "kernels/tile/low_rank/remainder.h"

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/blas/thin_gemm.h"

namespace tileyard::low_rank {
namespace {

constexpr Index kBandOfTriangle = 128;

// The leading block of a core outside which it has at most `slack` of its norm.
template <class T>
Block<const T> trimmed(Block<const T> core, double slack) {
  double left = 1;
  const auto mass = [&](Block<const T> line) {
    double sum = 0;
    for (Index j = 0; j < line.cols; ++j) {
      for (Index i = 0; i < line.rows; ++i) sum += line(i, j) / slack * (line(i, j) / slack);
    }
    return sum;
  };
  while (core.rows > 0 && core.cols > 0) {
    const double row = mass(core.part(core.rows - 1, 0, 1, core.cols)),
                 col = mass(columns(core, core.cols - 1, 1));
    const bool by_row = row <= left && (col > left || core.rows <= core.cols);
    if (!by_row && !(col <= left)) break;
    left -= by_row ? row : col;
    --(by_row ? core.rows : core.cols);
  }
  return core;
}

}  // namespace

// A and B grow as wide as a tile, and are then applied.
template <class T>
Remainder<T>::Remainder(Index rows, Index cols, bool lower, Index inner)
    : area_((2 * Buffer<T>::leading_for(rows) + Buffer<T>::leading_for(cols)) * std::max(cols, inner) *
            sizeof(T)),
      d_(area_.data<T>(), rows, cols, Buffer<T>::leading_for(rows)),
      a_(d_.column(cols), rows, std::max(cols, inner), d_.ld),
      b_(a_.column(a_.cols), cols, a_.cols, Buffer<T>::leading_for(cols)),
      lower_(lower) {}

template <class T>
void Remainder<T>::subtract(Tiles<const Packed> left, Tiles<const Packed> right, double slack) {
  for (Index k = 0; k < left.size(); ++k) {
    const auto x = PackedTile<T>::of(left[k]), y = PackedTile<T>::of(right[k]);
    if (x.form() == Form::product && y.form() == Form::product) {
      subtract_products(x, y, slack / static_cast<double>(left.size()));
    } else if (y.form() == Form::product) {
      const auto [a, b] = more(y.rank());
      blas::gemm<T>(Trans::n, Trans::n, 1, x.dense(), y.v(), 0, a);
      copy_block<T>(y.u(), b);
    } else if (x.form() == Form::product) {
      const auto [a, b] = more(x.rank());
      copy_block<T>(x.u(), a);
      blas::gemm<T>(Trans::n, Trans::n, 1, y.dense(), x.v(), 0, b);
    } else if (lower_) {
      blas::herk<T>(Uplo::lower, Trans::n, -1, x.dense(), 1, d_);
    } else {
      blas::gemm<T>(Trans::n, Trans::t, -1, x.dense(), y.dense(), 1, d_);
    }
  }
}

// U₁ (V₁ᵀ V₂) U₂ᵀ. The columns of each V shrink from left to right, and so the core does towards its far
// corner.
template <class T>
void Remainder<T>::subtract_products(const PackedTile<T>& left, const PackedTile<T>& right, double slack) {
  if (left.rank() == 0 || right.rank() == 0) return;
  const Buffer<T> all(left.rank(), right.rank());
  blas::gemm<T>(Trans::t, Trans::n, 1, left.v(), right.v(), 0, all);
  const Block<const T> core = slack > 0 ? trimmed<T>(all, slack) : all;
  const Block<const T> u1 = columns(left.u(), 0, core.rows), u2 = columns(right.u(), 0, core.cols);
  const auto [a, b] = more(std::min(core.rows, core.cols));
  if (core.cols <= core.rows) {
    blas::gemm<T>(Trans::n, Trans::n, 1, u1, core, 0, a);
    copy_block<T>(u2, b);
  } else {
    copy_block<T>(u1, a);
    blas::gemm<T>(Trans::n, Trans::t, 1, u2, core, 0, b);
  }
}

template <class T>
std::pair<Block<T>, Block<T>> Remainder<T>::more(Index count) {
  if (used_ + count > a_.cols) whole();
  used_ += count;
  return {columns<T>(a_, used_ - count, count), columns<T>(b_, used_ - count, count)};
}

template <class T>
void Remainder<T>::multiply(Block<const T> x, Block<T> y) const {
  blas::thin_gemm<T>(Trans::n, 1, d_, x, 0, y);
  if (used_ == 0) return;
  const Buffer<T> inner(x.cols, used_);
  blas::thin_gemm<T>(Trans::c, 1, x, columns<T>(b_, 0, used_), 0, inner);
  blas::gemm<T>(Trans::n, Trans::t, -1, columns<T>(a_, 0, used_), inner, 1, y);
}

template <class T>
void Remainder<T>::project(Block<const T> x, Block<T> y) const {
  blas::thin_gemm<T>(Trans::c, 1, x, d_, 0, y);
  if (used_ == 0) return;
  const Buffer<T> inner(x.cols, used_);
  blas::thin_gemm<T>(Trans::c, 1, x, columns<T>(a_, 0, used_), 0, inner);
  blas::gemm<T>(Trans::n, Trans::t, -1, inner, columns<T>(b_, 0, used_), 1, y);
}

template <class T>
Block<T> Remainder<T>::whole() {
  const Index band = lower_ ? kBandOfTriangle : cols();
  for (Index j = 0; used_ > 0 && j < cols(); j += band) {
    const Index width = std::min(band, cols() - j), top = lower_ ? j : 0;
    blas::gemm<T>(Trans::n, Trans::t, -1, a_.part(top, 0, rows() - top, used_), b_.part(j, 0, width, used_),
                  1, d_.part(top, j, rows() - top, width));
  }
  used_ = 0;
  return d_;
}

template class Remainder<float>;
template class Remainder<double>;

}  // namespace tileyard::low_rank
