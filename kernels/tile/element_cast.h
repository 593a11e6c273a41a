// One element in another type, as NumPy's astype gives it.
#pragma once

#include <tileyard/types.h>

#include <limits>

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

}  // namespace tileyard
