// Between the API's messages and plain values.
#pragma once

#include <tileyard/v1/array.pb.h>
#include <tileyard/value.h>

#include "core/layout/layout.h"

namespace tileyard {

// Resolves defaults as Layout::resolve does.
absl::StatusOr<Layout> layout_from(const v1::Layout& message, std::int32_t agents);
v1::Layout to_message(const ty_array& info);

// An unset scalar is an empty value, and the reverse holds for anything but a number or a text.
Value value_from(const v1::Scalar& message);
v1::Scalar to_message(const ty_value& value);

}  // namespace tileyard
