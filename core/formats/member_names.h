// Telling the user what there is to choose from in a file that holds several arrays.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/matrix_path.h"

namespace tileyard {

// It is enough to collect one name more than this.
inline constexpr std::size_t kMostNamesListed = 8;

// For a path that names none of `names`, each of which starts with "/". `noun` is the format's word for one.
absl::Status no_such_member(const MatrixPath& path, std::string_view noun, std::vector<std::string> names);

}  // namespace tileyard
