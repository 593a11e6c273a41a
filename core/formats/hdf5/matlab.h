// What MATLAB's attributes say about the objects of an HDF5 file, as `save -v7.3` writes it.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "core/formats/hdf5/library.h"
#include "core/formats/matrix_header.h"

namespace tileyard {

// A numeric or logical variable. Its dataset holds its transpose.
struct MatlabVariable {
  // What its class becomes, if it is real.
  ElementType type = ElementType::float64;
  // Then the dataset holds its shape instead.
  bool empty = false;
};

// Nothing if there is no such object, or it has no MATLAB class. Fails for any other variable than an array
// of numbers, and calls it `name`.
absl::StatusOr<std::optional<MatlabVariable>> find_matlab_variable(const Hdf5Library& h5, const Hdf5Id& file,
                                                                   const std::string& object,
                                                                   const std::string& name);

// For a variable that is `empty`.
absl::StatusOr<MatrixHeader> read_empty_matlab_shape(const Hdf5Library& h5, const Hdf5Id& dataset,
                                                     ElementType type, const std::string& name);

// Whether the group is a single value, such as a sparse matrix, whose datasets are not variables.
bool is_matlab_value(const Hdf5Library& h5, hid_t file, const char* group);

}  // namespace tileyard
