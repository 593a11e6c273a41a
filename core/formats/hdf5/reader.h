// Reading a dataset of an HDF5 file, which may be a variable that MATLAB has saved.
#pragma once

#include "core/formats/matrix_path.h"
#include "core/formats/matrix_reader.h"

namespace tileyard {

// A file with a single dataset needs no name for it. The caller has seen that open_input accepts the file.
absl::StatusOr<std::unique_ptr<MatrixReader>> open_hdf5(const MatrixPath& path);

}  // namespace tileyard
