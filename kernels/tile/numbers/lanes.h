// Reductions over a run of numbers, in a fixed number of lanes, so that they vectorise and yet give the same
// bits at any width of vector.
#pragma once

#include <tileyard/types.h>

#include <array>
#include <cmath>

namespace tileyard {

// combine(... combine(0, term(x[0])) ..., term(x[n - 1])), in another order.
template <class Total, class T, class Term, class Combine>
[[gnu::always_inline]] inline Total fold_lanes(const T* x, Index n, const Term& term,
                                               const Combine& combine) {
  constexpr Index kLanes = 16;
  std::array<Total, kLanes> lanes{};
  Index k = 0;
  for (; k + kLanes <= n; k += kLanes) {
#pragma GCC unroll 1
    for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] = combine(lanes[lane], term(x[k + lane]));
  }
  Total total{};
  for (; k < n; ++k) total = combine(total, term(x[k]));
  for (const Total& lane : lanes) total = combine(total, lane);
  return total;
}

// In double precision, whatever the type.
template <class T>
double magnitude(T x) {
  if constexpr (is_complex(type_of<T>)) {
    const double re = x.real();
    const double im = x.imag();
    const double square = re * re + im * im;
    return std::isnormal(square) || std::isnan(square) ? std::sqrt(square) : std::hypot(re, im);
  } else {
    return std::abs(static_cast<double>(x));
  }
}

}  // namespace tileyard
