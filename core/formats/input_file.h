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

// Fills `into` from `offset`. It is an error if the file ends first.
absl::Status read_exactly(int descriptor, const std::string& name, Index offset, std::span<char> into);

template <class... Parts>
absl::Status bad_file(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Text from a file, in quotes, cut short and made printable, for an error message.
std::string quoted_excerpt(std::string_view text);

}  // namespace tileyard
