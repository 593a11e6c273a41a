// Integer arithmetic wraps around, as NumPy's does. In C++ only the unsigned types may.
#pragma once

#include <type_traits>

namespace tileyard {

// `x` in the type to compute in. Cast the result back.
template <class T>
constexpr auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<std::make_unsigned_t<T>>(x);
  else
    return x;
}

}  // namespace tileyard
