// One element in another type, as NumPy's astype gives it.
#pragma once

#include <tileyard/types.h>

#include <cmath>
#include <limits>
#include <utility>

#include "kernels/tile/numbers/promotion.h"

namespace tileyard {

// Whether a real number that is cut towards zero lies within an integer type.
template <class To, class From>
bool lies_within(From x) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kHalf = Limits::max() / 2 + 1;
  return std::trunc(x) >= static_cast<From>(Limits::min()) && x < static_cast<From>(kHalf) * 2;
}

// A complex number loses its imaginary part. A real one is cut towards zero to become an integer, and one
// that does not fit, or NaN, becomes the least integer.
template <class To, class From>
To element_cast(From x) {
  if constexpr (std::is_same_v<To, bool>) {
    return x != From(0);
  } else if constexpr (is_complex(type_of<From>)) {
    if constexpr (is_complex(type_of<To>))
      return To(static_cast<Real<To>>(x.real()), static_cast<Real<To>>(x.imag()));
    else
      return element_cast<To>(x.real());
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return lies_within<To>(x) ? static_cast<To>(x) : std::numeric_limits<To>::min();
  } else {
    return To(static_cast<Real<To>>(x));
  }
}

// Whether To holds `x` but for rounding. It does not if an imaginary part would go, if a finite number would
// become infinite, or if a real one lies outside an integer type. With `exact`, it also does not if a
// fraction would be cut off, or if an integer would wrap around or be rounded.
template <class To, class From>
bool fits(From x, bool exact) {
  if constexpr (std::is_same_v<To, bool>) {
    return !exact || x == From(0) || x == From(1);
  } else if constexpr (is_complex(type_of<From>)) {
    return fits<Real<To>>(x.real(), exact) &&
           (is_complex(type_of<To>) ? fits<Real<To>>(x.imag(), exact) : x.imag() == 0);
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return !exact || std::in_range<To>(Index{x});
  } else if constexpr (std::is_integral_v<To>) {
    return lies_within<To>(x) && (!exact || std::trunc(x) == x);
  } else if constexpr (std::is_integral_v<From>) {
    return !exact || static_cast<long double>(static_cast<Real<To>>(x)) == static_cast<long double>(x);
  } else {
    return !std::isinf(static_cast<Real<To>>(x)) || std::isinf(x);
  }
}

// False if every number of one type fits the other.
constexpr bool may_not_fit(ElementType from, ElementType to) {
  return promote(from, to) != to || (from == ElementType::int64 && to != from);
}

}  // namespace tileyard
