// Reading a dataset of an HDF5 file.
#pragma once

#include "core/formats/matrix_path.h"
#include "core/formats/matrix_reader.h"

namespace tileyard {

// A file with a single dataset needs no name for it.
absl::StatusOr<std::unique_ptr<MatrixReader>> open_hdf5(const MatrixPath& path);

}  // namespace tileyard
