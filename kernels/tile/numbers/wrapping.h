// Integer arithmetic wraps around, as NumPy's does. In C++ only the unsigned types may.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tileyard {

// `x` in the type to compute in. Cast the result back.
template <class T>
constexpr auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>(x);
  else
    return x;
}

}  // namespace tileyard
