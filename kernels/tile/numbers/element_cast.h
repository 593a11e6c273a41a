// One element in another type, as NumPy's astype gives it.
#pragma once

#include <tileyard/types.h>

#include <cmath>
#include <limits>
#include <utility>

namespace tileyard {

// A complex number loses its imaginary part. A real one is cut towards zero to become an integer, and one
// that does not fit, or NaN, becomes the least integer.
template <class To, class From>
To element_cast(From x) {
  if constexpr (is_complex(type_of<From>)) {
    if constexpr (is_complex(type_of<To>))
      return To(static_cast<Real<To>>(x.real()), static_cast<Real<To>>(x.imag()));
    else
      return element_cast<To>(x.real());
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    constexpr To least = std::numeric_limits<To>::min();
    return x >= static_cast<From>(least) && x < -static_cast<From>(least) ? static_cast<To>(x) : least;
  } else {
    return To(static_cast<Real<To>>(x));
  }
}

// Whether To holds `x` but for rounding. It does not if an imaginary part would go, if a finite number would
// become infinite, or if a real one lies outside an integer type. With `exact`, it also does not if a
// fraction would be cut off, or if an integer would wrap around or be rounded.
template <class To, class From>
bool fits(From x, bool exact) {
  if constexpr (is_complex(type_of<From>)) {
    return fits<Real<To>>(x.real(), exact) &&
           (is_complex(type_of<To>) ? fits<Real<To>>(x.imag(), exact) : x.imag() == 0);
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return !exact || std::in_range<To>(x);
  } else if constexpr (std::is_integral_v<To>) {
    constexpr auto least = static_cast<From>(std::numeric_limits<To>::min());
    const From whole = std::trunc(x);
    return whole >= least && whole < -least && (!exact || whole == x);
  } else if constexpr (std::is_integral_v<From>) {
    return !exact || static_cast<long double>(static_cast<Real<To>>(x)) == static_cast<long double>(x);
  } else {
    return !std::isinf(static_cast<Real<To>>(x)) || std::isinf(x);
  }
}

// False if every number of one type fits the other.
constexpr bool may_not_fit(ElementType from, ElementType to) {
  const auto is_double = [](ElementType type) {
    return type == ElementType::float64 || type == ElementType::complex128;
  };
  if (is_integer(from)) return from == ElementType::int64 ? to != from : !is_integer(to) && !is_double(to);
  return is_integer(to) || (is_complex(from) && !is_complex(to)) || (is_double(from) && !is_double(to));
}

}  // namespace tileyard
