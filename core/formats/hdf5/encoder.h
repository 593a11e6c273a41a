// Writing a dataset of an HDF5 file.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "core/formats/encoder.h"

namespace tileyard {

// Takes the elements row by row. All else that the file holds is kept: the encoder works on a copy of it.
// So from begin() until its end it keeps other writers waiting. Fails at once if a file is there that is not
// HDF5 or that another program is writing, or if the name is a group's.
absl::StatusOr<std::unique_ptr<Encoder>> make_hdf5_encoder(const MatrixPath& path);

}  // namespace tileyard
