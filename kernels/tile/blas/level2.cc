#include "kernels/tile/blas/level2.h"

#include "kernels/tile/blas/packet.h"
#include "kernels/tile/blas/vector_width.h"

namespace tileyard::blas {
namespace {

// Columns share the loads and stores of the vectors.
constexpr Index kPanel = 4;

// Calls visit<width>(first) for panels that cover the columns.
template <class Visit>
void for_each_panel(Index columns, const Visit& visit) {
  Index j = 0;
  for (; j + kPanel <= columns; j += kPanel) visit.template operator()<kPanel>(j);
  for (; j < columns; ++j) visit.template operator()<1>(j);
}

// With `kDown`, down += A along. With `kAcross`, across += Aᴴ beside.
template <class T, int kBytes, Index kWidth, bool kDown, bool kAcross>
void multiply_panel(Block<const T> a, const T* along, T* down, const T* beside, T* across) {
  using P = Packet<T, kBytes>;
  T factors[kWidth] = {}, sums[kWidth] = {};
  if (kDown) std::copy_n(along, kWidth, factors);
  P real[kWidth] = {}, imaginary[kWidth] = {};
  Index i = 0;
  for (; i + P::kSize <= a.rows; i += P::kSize) {
    P y{}, x{}, turned{}, column{};
    if (kDown) y.load(down + i);
    if (kAcross) x.load(beside + i);
    if (kAcross && P::kComplex) turned.turn(x);
#pragma GCC unroll 4
    for (Index j = 0; j < kWidth; ++j) {
      column.load(&a(i, j));
      if (kDown) y.add(factors[j], column);
      if (kAcross) real[j].lanes += column.lanes * x.lanes;
      if (kAcross && P::kComplex) imaginary[j].lanes -= column.lanes * turned.lanes;
    }
    if (kDown) y.store(down + i);
  }
  for (; i < a.rows; ++i) {
    for (Index j = 0; j < kWidth; ++j) {
      if (kDown) down[i] += a(i, j) * factors[j];
      if (kAcross) sums[j] += conjugate(a(i, j)) * beside[i];
    }
  }
#pragma GCC unroll 4
  for (Index j = 0; kAcross && j < kWidth; ++j) {
    if constexpr (P::kComplex)
      across[j] += sums[j] + T(real[j].sum_of_lanes(), imaginary[j].sum_of_lanes());
    else
      across[j] += sums[j] + real[j].sum_of_lanes();
  }
}

template <class T, int kBytes, Index kWidth>
void subtract_from_panel(Outer<T> first, Outer<T> second, Block<T> a) {
  using P = Packet<T, kBytes>;
  T p[kWidth], q[kWidth];
  for (Index j = 0; j < kWidth; ++j) {
    p[j] = -conjugate(first.row[j]);
    q[j] = -conjugate(second.row[j]);
  }
  Index i = 0;
  for (; i + P::kSize <= a.rows; i += P::kSize) {
    P x{}, y{}, column{};
    x.load(first.column + i);
    y.load(second.column + i);
#pragma GCC unroll 4
    for (Index j = 0; j < kWidth; ++j) {
      column.load(&a(i, j));
      column.add(p[j], x);
      column.add(q[j], y);
      column.store(&a(i, j));
    }
  }
  for (; i < a.rows; ++i) {
    for (Index j = 0; j < kWidth; ++j) a(i, j) += first.column[i] * p[j] + second.column[i] * q[j];
  }
}

}  // namespace

template <class T>
void gemv(Trans trans, Block<const T> a, const T* x, T* y) {
  with_vectors([=]<int kBytes> {
    for_each_panel(a.cols, [&]<Index kWidth>(Index j) {
      const Block<const T> panel = a.part(0, j, a.rows, kWidth);
      if (trans == Trans::n)
        multiply_panel<T, kBytes, kWidth, true, false>(panel, x + j, y, nullptr, nullptr);
      else
        multiply_panel<T, kBytes, kWidth, false, true>(panel, nullptr, nullptr, x, y + j);
    });
  });
}

template <class T>
void hemv(Block<const T> a, const T* x, T* y) {
  with_vectors([=]<int kBytes> {
    for_each_panel(a.cols, [&]<Index kWidth>(Index first) {
      const Index end = first + kWidth;
      for (Index i = 0; i < kWidth; ++i) {
        const Block<const T> corner = a.part(first, first, kWidth, kWidth);
        T sum = std::real(corner(i, i)) * x[first + i];
        for (Index j = 0; j < i; ++j) sum += corner(i, j) * x[first + j];
        for (Index j = i + 1; j < kWidth; ++j) sum += conjugate(corner(j, i)) * x[first + j];
        y[first + i] += sum;
      }
      multiply_panel<T, kBytes, kWidth, true, true>(a.part(end, first, a.rows - end, kWidth), x + first,
                                                    y + end, x + end, y + first);
    });
  });
}

template <class T>
void subtract_outers(Outer<T> first, Outer<T> second, Block<T> a, bool lower) {
  with_vectors([=]<int kBytes> {
    for_each_panel(a.cols, [&]<Index kWidth>(Index j) {
      const Index top = lower ? j + kWidth : 0;
      for (Index c = 0; lower && c < kWidth; ++c) {
        const T p = conjugate(first.row[j + c]), q = conjugate(second.row[j + c]);
        for (Index i = c; i < kWidth; ++i)
          a(j + i, j + c) -= first.column[j + i] * p + second.column[j + i] * q;
      }
      subtract_from_panel<T, kBytes, kWidth>(first.from(top, j), second.from(top, j),
                                             a.part(top, j, a.rows - top, kWidth));
    });
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)                               \
  template void gemv<T>(Trans, Block<const T>, const T*, T*); \
  template void hemv<T>(Block<const T>, const T*, T*);        \
  template void subtract_outers<T>(Outer<T>, Outer<T>, Block<T>, bool)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::blas
