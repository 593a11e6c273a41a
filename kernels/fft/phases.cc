// The factors of unit size that join short transforms into a long one.
#include <tileyard/kernel.h>

#include <array>
#include <numbers>

namespace tileyard {
namespace {

// exp(-2 pi i a b / n), or its conjugate. The product is reduced first, so the angle is exact to rounding.
Complex root(Index a, Index b, Index n, bool inverse) {
  auto k = static_cast<Index>(static_cast<__int128>(a) * b % n);
  if (k > n / 2) k -= n;
  return std::polar(1.0,
                    (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

// Without the checks for infinity that make operator* slow.
Complex times(Complex x, Complex y) {
  return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
}

template <class F>
void with_complex_type(const TileShape& tile, const F& f) {
  if (tile.type() == ElementType::complex64)
    f.template operator()<std::complex<float>>();
  else
    f.template operator()<std::complex<double>>();
}

void fft_twiddle(Tile<void> any, bool inverse) {
  constexpr Index kGroup = 32;
  const Index n = any.array().rows * any.array().cols;
  with_complex_type(any, [&]<class T>() {
    const Tile<T> a = any.as<T>();
    std::array<Complex, kGroup> within;
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < std::min(kGroup, a.rows()); ++i)
        within[i] = root(i, a.first_col() + j, n, inverse);
      for (Index group = 0; group < a.rows(); group += kGroup) {
        const Complex start = root(a.first_row() + group, a.first_col() + j, n, inverse);
        for (Index i = group; i < std::min(group + kGroup, a.rows()); ++i)
          a(i, j) = T(times(a(i, j), times(start, within[i - group])));
      }
    }
  });
}

void require_length(const TileShape& y, Index n) {
  if (y.cols() != 1 || n < 1 || n > y.array().rows)
    throw invalid_input("Y must be a vector of at least n elements, and n positive");
}

// With c_k = exp(-pi i k^2 / n), or its conjugate.
void fft_chirp(Tiles<const void> xs, Tile<void> any, Index n, bool inverse, double scale) {
  require_length(any, n);
  with_complex_type(any, [&]<class T>() {
    const Tile<T> y = any.as<T>();
    const Index count = xs.size() == 0 ? 0 : std::min(y.size(), xs[0].size());
    const T* x = count == 0 ? nullptr : xs[0].as<T>().data();
    for (Index i = 0, k = y.first_row(); i < y.size(); ++i, ++k)
      y[i] = i < count ? T(times(x[i], root(k, k, 2 * n, inverse)) * scale) : T(0);
  });
}

// The conjugate of c_k at the places k and -k of a cyclic vector, for k < n.
void fft_filter(Tile<void> any, Index n, bool inverse) {
  require_length(any, n);
  with_complex_type(any, [&]<class T>() {
    const Tile<T> y = any.as<T>();
    for (Index i = 0; i < y.size(); ++i) {
      const Index k = std::min(y.first_row() + i, y.array().rows - y.first_row() - i);
      y[i] = k < n ? T(root(k, k, 2 * n, !inverse)) : T(0);
    }
  });
}

TILEYARD_KERNEL(fft_twiddle, .parameters = "A, inverse=false",
                .summary = "Multiplies element (i, j) of a matrix of n elements by exp(-2 pi i i j / n).");
TILEYARD_KERNEL(fft_chirp, .parameters = "X, Y, n, inverse=false, scale=1",
                .summary = "Y = X times Bluestein's chirp for n points, and zero where X ends.");
TILEYARD_KERNEL(fft_filter, .parameters = "Y, n, inverse=false",
                .summary = "What Bluestein's algorithm for n points convolves with.");

}  // namespace
}  // namespace tileyard
