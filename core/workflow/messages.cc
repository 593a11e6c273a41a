#include "core/workflow/messages.h"

namespace tileyard {

absl::StatusOr<Layout> layout_from(const v1::Layout& message, std::int32_t agents) {
  const int dimensions = message.shape_size();
  if (dimensions < 1 || dimensions > TY_MAX_DIMENSIONS) {
    return absl::InvalidArgumentError(
        concat("a shape has 1 to ", TY_MAX_DIMENSIONS, " numbers, not ", dimensions));
  }
  // The API's enumerations have the SDK's numbers.
  ty_array request{.rows = message.shape(0),
                   .cols = 1,
                   .tile_height = message.tile_height(),
                   .tile_width = message.tile_width(),
                   .type = message.type(),
                   .structure = message.structure(),
                   .distribution = message.distribution(),
                   .grid_rows = message.grid_rows(),
                   .grid_cols = message.grid_cols(),
                   .dimensions = dimensions};
  std::ranges::copy(message.shape(), request.extents);
  // Layout::resolve refuses extents whose product overflows.
  for (int axis = 1; axis < dimensions; ++axis)
    (void)__builtin_mul_overflow(request.cols, message.shape(axis), &request.cols);
  return Layout::resolve(request, agents);
}

v1::Layout to_message(const ty_array& info) {
  v1::Layout message;
  message.add_shape(info.rows);
  if (info.dimensions == 2) message.add_shape(info.cols);
  for (int axis = 1; info.dimensions > 2 && axis < info.dimensions; ++axis)
    message.add_shape(info.extents[axis]);
  message.set_type(static_cast<v1::ElementType>(info.type));
  message.set_tile_height(info.tile_height);
  message.set_tile_width(info.tile_width);
  message.set_structure(static_cast<v1::Structure>(info.structure));
  message.set_distribution(static_cast<v1::Distribution>(info.distribution));
  message.set_grid_rows(info.grid_rows);
  message.set_grid_cols(info.grid_cols);
  return message;
}

Value value_from(const v1::Scalar& message) {
  switch (message.kind_case()) {
    case v1::Scalar::kInteger:
      return message.integer();
    case v1::Scalar::kReal:
      return message.real();
    case v1::Scalar::kComplex:
      return Complex(message.complex().real(), message.complex().imaginary());
    case v1::Scalar::kText:
      return message.text();
    default:
      return {};
  }
}

v1::Scalar to_message(const ty_value& value) {
  v1::Scalar message;
  if (value.kind == TY_INTEGER) message.set_integer(value.as.integer);
  if (value.kind == TY_REAL) message.set_real(value.as.number[0]);
  if (value.kind == TY_TEXT) message.set_text(value.as.text);
  if (value.kind == TY_COMPLEX) {
    message.mutable_complex()->set_real(value.as.number[0]);
    message.mutable_complex()->set_imaginary(value.as.number[1]);
  }
  return message;
}

}  // namespace tileyard
