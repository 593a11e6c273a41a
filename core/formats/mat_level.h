// Telling apart the formats that MATLAB has called .mat.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace tileyard {

// `none` is all else, such as the text that `save -ascii` writes.
enum class MatLevel { none, four, five, hdf5 };

// Goes by the file's first bytes, and not by its name.
absl::StatusOr<MatLevel> mat_level_of(const std::string& path);

}  // namespace tileyard
