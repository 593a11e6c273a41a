// Reading NumPy's .npy format.
#pragma once

#include "core/formats/byte_source.h"
#include "core/formats/matrix_reader.h"

namespace tileyard {

absl::StatusOr<std::unique_ptr<MatrixReader>> open_npy(const std::string& path);

// Errors call it `name`. It reads the bytes in order, but for Fortran order with more than two dimensions.
absl::StatusOr<std::unique_ptr<MatrixReader>> open_npy(std::unique_ptr<ByteSource> bytes,
                                                       const std::string& name);

}  // namespace tileyard
