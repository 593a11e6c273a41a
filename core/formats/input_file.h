// Opening and reading the bytes of a file, with errors that a user can act on.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>
#include <tileyard/types.h>

#include <span>
#include <string>
#include <string_view>

#include "core/disk/descriptor.h"

namespace tileyard {

// Refuses all but regular files: the readers seek, and a pipe could make them wait for ever.
absl::StatusOr<Descriptor> open_input(const std::string& path);

absl::StatusOr<Index> length_of_input(int descriptor, const std::string& name);

// Fills `into` from `offset`. It is an error if the file ends first.
absl::Status read_exactly(int descriptor, const std::string& name, Index offset, std::span<char> into);

template <class... Parts>
absl::Status bad_file(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

inline absl::Status too_many_dimensions(const std::string& name, Index dimensions) {
  return bad_file(name, " has ", dimensions, " dimensions. Reshape it to a vector or a matrix first.");
}

// Text from a file, in quotes, cut short and made printable, for an error message.
std::string quoted_excerpt(std::string_view text);

}  // namespace tileyard
