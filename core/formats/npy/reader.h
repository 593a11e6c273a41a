// Reading NumPy's .npy format.
#pragma once

#include "core/formats/matrix_reader.h"

namespace tileyard {

absl::StatusOr<std::unique_ptr<MatrixReader>> open_npy(const std::string& path);

}  // namespace tileyard
