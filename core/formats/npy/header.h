// The header and the element types of NumPy's .npy format, for those who read or write the data themselves.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstddef>
#include <span>
#include <string>

#include "core/formats/matrix_header.h"
#include "core/formats/npy/dtype.h"

namespace tileyard {

struct NpyHeader {
  // Its type is `dtype.element_type()`. An array of no dimensions counts as a vector of one element.
  MatrixHeader matrix;
  // Fortran order.
  bool column_major = false;
  NpyDtype dtype;
  // Where the first element starts. Element number k is at data_offset + k * dtype.size.
  Index data_offset = 0;

  // Whether the file has the matrix's columns in another order: Fortran order runs through several later axes
  // the other way round.
  bool shuffles_columns() const { return column_major && !matrix.extents.empty(); }
  // In Fortran order, how many columns come before this one in the file.
  Index place_of_column(Index col) const;
};

// Also checks that the file is as long as its header says. An error is one sentence that names the file.
absl::StatusOr<NpyHeader> read_npy_header(const std::string& path);

// The same for a file that is open already, whose position it does not use. Errors call it `name`.
absl::StatusOr<NpyHeader> read_npy_header(int descriptor, const std::string& name);

// The same for `length` bytes from anywhere. It asks `read` for those of the header only, and in order.
absl::StatusOr<NpyHeader> read_npy_header(absl::FunctionRef<absl::Status(Index, std::span<char>)> read,
                                          Index length, const std::string& name);

// All that comes before the elements, which then follow in `matrix.type`. Its size is a multiple of 64. With
// more than two dimensions, `column_major` must be false.
std::string make_npy_header(const MatrixHeader& matrix, bool column_major);

}  // namespace tileyard
