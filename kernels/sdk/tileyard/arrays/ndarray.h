// Arrays of more than two dimensions. Each is a view over a matrix: its first extent by the product of the
// others, which run in C order. Tiles, rows() and cols() count in that matrix.
//
// The host gives such an array only to a routine that asks for it, by having an NdArray, NdInPlace or NdValue
// where it would have an Array, InPlace or Value. In a signature these are array<N> and any<N>.
#pragma once

#include <tileyard/routine.h>

#include <span>

namespace tileyard {

struct NdArray : Array {
  explicit NdArray(Array array) : Array(std::move(array)) {}
};

struct NdInPlace : InPlace {
  using InPlace::InPlace;
};

struct NdValue : Value {
  explicit NdValue(Value value) : Value(std::move(value)) {}
};

// The request for a full array of any shape, in the default layout.
inline ArraySpec spec_of(std::span<const Index> shape, ElementType type) {
  if (shape.empty() || shape.size() > TY_MAX_DIMENSIONS)
    throw invalid_input("an array has 1 to ", TY_MAX_DIMENSIONS, " dimensions, not ", shape.size());
  ArraySpec spec{
      .rows = shape[0], .cols = 1, .type = type, .dimensions = static_cast<std::int32_t>(shape.size())};
  for (const Index extent : shape.subspan(1)) {
    if (__builtin_mul_overflow(spec.cols, extent, &spec.cols)) throw invalid_input("this shape is too large");
  }
  if (shape.size() > 2) std::ranges::copy(shape, spec.extents.begin());
  return spec;
}

// "2 x 3 x 4".
inline std::string shape_text(std::span<const Index> shape) {
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text;
}

// From 0. As in NumPy, a negative axis counts from the last.
inline Index resolve_axis(const Array& a, Index axis) {
  const Index dimensions = a.info().dimensions;
  if (axis < -dimensions || axis >= dimensions) {
    throw invalid_input(a.name(), " (", shape_text(a.shape()), ") has no axis ", axis, ": give one from ",
                        -dimensions, " to ", dimensions - 1);
  }
  return axis < 0 ? axis + dimensions : axis;
}

namespace detail {

template <>
inline std::string routine_kind<NdArray>() {
  return "array<N>";
}
template <>
inline std::string routine_kind<NdInPlace>() {
  return "inout array<N>";
}
template <>
inline std::string routine_kind<NdValue>() {
  return "any<N>";
}
template <>
inline NdValue routine_argument<NdValue>(ty_flow* flow, const ty_value& raw) {
  return NdValue(Value::share(flow, raw));
}

}  // namespace detail
}  // namespace tileyard
