// Reading an array of NumPy's .npz format, which is a zip archive of .npy files.
#pragma once

#include "core/formats/matrix_path.h"
#include "core/formats/matrix_reader.h"

namespace tileyard {

// An archive with a single .npy member needs no name for it.
absl::StatusOr<std::unique_ptr<MatrixReader>> open_npz(const MatrixPath& path);

}  // namespace tileyard
