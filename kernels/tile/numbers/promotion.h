// The element type of a result, by NumPy's rules.
#pragma once

#include <tileyard/types.h>

#include <algorithm>

namespace tileyard {

// What linear algebra computes in: integers become float64.
constexpr ElementType floating(ElementType type) { return is_integer(type) ? ElementType::float64 : type; }

constexpr bool is_single(ElementType type) {
  return type == ElementType::float32 || type == ElementType::complex64;
}

// The type of a real part.
constexpr ElementType real_type(ElementType type) {
  if (!is_complex(type)) return type;
  return is_single(type) ? ElementType::float32 : ElementType::float64;
}

// numpy.promote_types, but that int64 stands for uint32.
constexpr ElementType promote(ElementType a, ElementType b) {
  using enum ElementType;
  if (a == b || a == boolean || b == boolean) return a == boolean ? b : a;
  if (is_integer(a) && is_integer(b)) {
    if (is_unsigned(a) == is_unsigned(b)) return size_of(a) > size_of(b) ? a : b;
    const Index size =
        is_unsigned(a) ? std::max(2 * size_of(a), size_of(b)) : std::max(size_of(a), 2 * size_of(b));
    return size == 2 ? int16 : (size == 4 ? int32 : int64);
  }
  const bool single = (is_single(a) || is_narrow(a)) && (is_single(b) || is_narrow(b));
  if (is_complex(a) || is_complex(b)) return single ? complex64 : complex128;
  return single ? float32 : float64;
}

// What linear algebra on both computes in.
constexpr ElementType floating(ElementType a, ElementType b) { return promote(floating(a), floating(b)); }

// The type of a number beside an array of `type`: as in NumPy, it widens the kind but not the precision.
constexpr ElementType type_beside(ElementType number, ElementType type) {
  if (is_complex(number)) return promote(floating(type), ElementType::complex64);
  if (!is_integer(number)) return floating(type);
  return type == ElementType::boolean ? ElementType::int64 : type;
}

}  // namespace tileyard
