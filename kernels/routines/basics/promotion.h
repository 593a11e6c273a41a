// The element type of a result, by NumPy's rules.
#pragma once

#include <tileyard/types.h>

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

// numpy.promote_types.
constexpr ElementType promote(ElementType a, ElementType b) {
  if (a == b) return a;
  if (is_integer(a) && is_integer(b)) return ElementType::int64;
  if (is_single(a) && is_single(b)) return ElementType::complex64;
  return is_complex(a) || is_complex(b) ? ElementType::complex128 : ElementType::float64;
}

}  // namespace tileyard
