// The plane rotations that make a 2 x 2 matrix diagonal. A small angle has a small relative error.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/tile/shapes/block.h"

namespace tileyard {

// [a b; c d], for W double or Complex.
template <class W>
struct TwoByTwo {
  W a, b, c, d;

  TwoByTwo adjoint() const { return {conjugate(a), conjugate(c), conjugate(b), conjugate(d)}; }
  TwoByTwo operator*(const TwoByTwo& m) const {
    return {a * m.a + b * m.c, a * m.b + b * m.d, c * m.a + d * m.c, c * m.b + d * m.d};
  }
  TwoByTwo operator/(double size) const { return {a / size, b / size, c / size, d / size}; }
  double largest() const { return std::max({std::abs(a), std::abs(b), std::abs(c), std::abs(d)}); }
  double distance_from_identity() const { return TwoByTwo{a - 1.0, b, c, d - 1.0}.largest(); }
};

// x / |x|, and 1 for 0.
template <class T>
T phase_of(T x) {
  return x == T(0) ? T(1) : x / std::abs(x);
}

// The J with the smallest angle that makes Jᴴ M J diagonal, for a Hermitian M.
template <class W>
TwoByTwo<W> jacobi_rotation(const TwoByTwo<W>& m) {
  if (m.b == W(0)) return {1, 0, 0, 1};
  const double cotangent = (std::real(m.d) - std::real(m.a)) / (2 * std::abs(m.b));
  const double tangent = std::copysign(1.0, cotangent) / (std::abs(cotangent) + std::hypot(1.0, cotangent));
  const double cosine = 1 / std::hypot(1.0, tangent);
  const W sine = tangent * cosine * phase_of(m.b);
  return {cosine, sine, -conjugate(sine), cosine};
}

// The unitary Q that makes Qᴴ M Hermitian and positive semidefinite, for an M that is not zero.
template <class W>
TwoByTwo<W> polar_factor(const TwoByTwo<W>& given) {
  const TwoByTwo<W> m = given / given.largest();
  const W phase = phase_of(m.a * m.d - m.b * m.c);
  const TwoByTwo<W> q{m.a + phase * conjugate(m.d), m.b - phase * conjugate(m.c),
                      m.c - phase * conjugate(m.b), m.d + phase * conjugate(m.a)};
  return q / std::hypot(std::abs(q.a), std::abs(q.c));
}

// [x y] = [x y] M, for `count` elements of each that lie `step` apart.
template <class T, class W>
void rotate(T* x, T* y, Index count, Index step, const TwoByTwo<W>& m) {
  const auto a = static_cast<T>(m.a), b = static_cast<T>(m.b), c = static_cast<T>(m.c),
             d = static_cast<T>(m.d);
  for (Index i = 0; i < count * step; i += step) {
    const T old = x[i];
    x[i] = old * a + y[i] * c;
    y[i] = old * b + y[i] * d;
  }
}

}  // namespace tileyard
