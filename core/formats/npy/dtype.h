// The element types that a .npy file may hold, and how they become ours.
#pragma once

#include <absl/status/status.h>
#include <tileyard/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/layout/rectangle.h"

namespace tileyard {

// An immutable value.
struct NpyDtype {
  // NumPy's letter: b (bool), i, u, f or c.
  char kind = 'f';
  // Bytes of one element in the file.
  Index size = 8;
  bool big_endian = false;

  // Reads a description such as "<f8". Empty if it is not a type of numbers that we can hold.
  static std::optional<NpyDtype> parse(std::string_view description);
  static NpyDtype of(ElementType type);

  std::string description() const;
  // The narrowest of our types that holds every value, or int64 for uint64.
  ElementType element_type() const;
  // Then `convert` keeps the bits, and its caller must pass them through check_uint64.
  bool is_uint64() const { return kind == 'u' && size == 8; }
  // Whether the file's bytes are elements of element_type() as they are. A boolean's need not be 0 or 1.
  bool is_plain_copy() const;
  // Turns `count` elements of the file into element_type(). The two need no alignment and must not overlap.
  void convert(const std::byte* from, Index count, std::byte* to) const;
};

// Refuses an element that is too large for int64. They fill `area` of the file `name`, and need no alignment.
absl::Status check_uint64(const void* elements, const Rectangle& area, bool column_major,
                          const std::string& name);

}  // namespace tileyard
