// Element types, structures and distributions, and the step from a run-time type to a template argument.
#pragma once

#include <tileyard/abi.h>
#include <tileyard/error.h>

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tileyard {

using Index = std::int64_t;
using Complex = std::complex<double>;

enum class ElementType : std::int32_t {
  float32 = TY_FLOAT32,
  float64,
  complex64,
  complex128,
  int32,
  int64,
  boolean,
  int8,
  int16,
  uint8,
  uint16,
  packed
};
// Of those that hold numbers.
inline constexpr ElementType kLastElementType = ElementType::uint16;
enum class Structure : std::int32_t { full = TY_FULL, lower, upper, symmetric };
enum class Distribution : std::int32_t {
  block_cyclic = TY_BLOCK_CYCLIC,
  row_cyclic,
  column_cyclic,
  blocks,
  single,
  replicated
};

// An enumeration that counts from 0 can be a parameter once a `choices` function beside it names its values.
enum class Trans { n, t, c };
enum class Side { left, right };
enum class Uplo { lower, upper };
enum class Diag { nonunit, unit };
constexpr const char* choices(Trans) { return "n|t|c"; }
constexpr const char* choices(Side) { return "left|right"; }
constexpr const char* choices(Uplo) { return "lower|upper"; }
constexpr const char* choices(Diag) { return "nonunit|unit"; }

template <class T>
struct ElementTraits;
template <ElementType Type, class R>
struct ElementTraitsOf {
  static constexpr ElementType type = Type;
  using Real = R;
};
template <>
struct ElementTraits<float> : ElementTraitsOf<ElementType::float32, float> {};
template <>
struct ElementTraits<double> : ElementTraitsOf<ElementType::float64, double> {};
template <>
struct ElementTraits<std::complex<float>> : ElementTraitsOf<ElementType::complex64, float> {};
template <>
struct ElementTraits<std::complex<double>> : ElementTraitsOf<ElementType::complex128, double> {};
template <>
struct ElementTraits<std::int32_t> : ElementTraitsOf<ElementType::int32, std::int32_t> {};
template <>
struct ElementTraits<std::int64_t> : ElementTraitsOf<ElementType::int64, std::int64_t> {};
template <>
struct ElementTraits<bool> : ElementTraitsOf<ElementType::boolean, bool> {};
template <>
struct ElementTraits<std::int8_t> : ElementTraitsOf<ElementType::int8, std::int8_t> {};
template <>
struct ElementTraits<std::int16_t> : ElementTraitsOf<ElementType::int16, std::int16_t> {};
template <>
struct ElementTraits<std::uint8_t> : ElementTraitsOf<ElementType::uint8, std::uint8_t> {};
template <>
struct ElementTraits<std::uint16_t> : ElementTraitsOf<ElementType::uint16, std::uint16_t> {};
// For tiles whose contents, and length, are up to their kernels: see Task::resize.
enum class Packed : std::uint64_t {};
template <>
struct ElementTraits<Packed> : ElementTraitsOf<ElementType::packed, Packed> {};

template <class T>
inline constexpr ElementType type_of = ElementTraits<std::remove_const_t<T>>::type;
template <class T>
using Real = typename ElementTraits<std::remove_const_t<T>>::Real;

constexpr bool is_complex(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128;
}
// Booleans count as unsigned integers.
constexpr bool is_integer(ElementType type) { return type >= ElementType::int32; }
constexpr bool is_unsigned(ElementType type) {
  return type == ElementType::boolean || type >= ElementType::uint8;
}
// Of one or two bytes.
constexpr bool is_narrow(ElementType type) {
  return type >= ElementType::boolean && type <= kLastElementType;
}

constexpr Index size_of(ElementType type) {
  constexpr Index sizes[] = {4, 8, 8, 16, 4, 8, 1, 1, 2, 1, 2, 8};
  return sizes[static_cast<int>(type) - TY_FLOAT32];
}

constexpr std::string_view name_of(ElementType type) {
  constexpr std::string_view names[] = {"float32", "float64", "complex64", "complex128", "int32",  "int64",
                                        "bool",    "int8",    "int16",     "uint8",      "uint16", "packed"};
  return names[static_cast<int>(type) - TY_FLOAT32];
}
constexpr std::string_view name_of(Structure structure) {
  constexpr std::string_view names[] = {"full", "lower", "upper", "symmetric"};
  return names[static_cast<int>(structure) - TY_FULL];
}
constexpr std::string_view name_of(Distribution distribution) {
  constexpr std::string_view names[] = {"block_cyclic", "row_cyclic", "column_cyclic",
                                        "blocks",       "single",     "replicated"};
  return names[static_cast<int>(distribution) - TY_BLOCK_CYCLIC];
}

// The complex conjugate, which unlike std::conj keeps a real number real.
template <class T>
constexpr T conjugate(T x) {
  if constexpr (is_complex(type_of<T>))
    return std::conj(x);
  else
    return x;
}

// Calls `f.template operator()<T>()`, as in `with_floating_type(type, [&]<class T>() { ... })`.
template <class F>
decltype(auto) with_floating_type(ElementType type, F&& f) {
  switch (type) {
    case ElementType::float32:
      return f.template operator()<float>();
    case ElementType::float64:
      return f.template operator()<double>();
    case ElementType::complex64:
      return f.template operator()<std::complex<float>>();
    case ElementType::complex128:
      return f.template operator()<std::complex<double>>();
    default:
      throw invalid_input("floating-point elements are needed, not ", name_of(type));
  }
}

// The same, int32 and int64 included.
template <class F>
decltype(auto) with_type(ElementType type, F&& f) {
  if (type == ElementType::int32) return f.template operator()<std::int32_t>();
  if (type == ElementType::int64) return f.template operator()<std::int64_t>();
  if (is_narrow(type))
    throw invalid_input("this does not take ", name_of(type), ": convert it to int32 first");
  return with_floating_type(type, f);
}

// The same, the narrow types included.
template <class F>
decltype(auto) with_any_type(ElementType type, F&& f) {
  if (type == ElementType::boolean) return f.template operator()<bool>();
  if (type == ElementType::int8) return f.template operator()<std::int8_t>();
  if (type == ElementType::int16) return f.template operator()<std::int16_t>();
  if (type == ElementType::uint8) return f.template operator()<std::uint8_t>();
  if (type == ElementType::uint16) return f.template operator()<std::uint16_t>();
  return with_type(type, f);
}

}  // namespace tileyard
