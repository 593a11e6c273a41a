// Writing a matrix file of any format in bounded memory.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/formats/matrix_header.h"
#include "core/layout/rectangle.h"

namespace tileyard {

// Owned by one thread. The file appears, whole, in commit(); until then what had the path stays as it was.
// A writer that is destroyed first leaves nothing behind. An error is one sentence that names the file.
class MatrixWriter {
 public:
  // Chooses the format by the path (see docs/files.md). It fails at once if the format is unknown or the file
  // could not be written, so call it before the work whose result it is to hold.
  static absl::StatusOr<std::unique_ptr<MatrixWriter>> create(const std::string& path);

  virtual ~MatrixWriter() = default;

  // Whether write() takes the elements column by column; otherwise it takes them row by row.
  virtual bool column_major() const = 0;
  // Once, before write(). For an HDF5 file, it waits until any other writer of that file has ended.
  virtual absl::Status begin(const MatrixHeader& header) = 0;
  // The next elements, any whole number of them, little-endian, in the header's type.
  virtual absl::Status write(std::string_view elements) = 0;
  // Whether `write_block` may be used in place of `write`: for blocks in any order, each row by row.
  virtual bool takes_blocks() const = 0;
  virtual absl::Status write_block(const Rectangle& area, std::string_view elements) = 0;
  // Fails unless every element has been written.
  virtual absl::Status commit() = 0;
};

}  // namespace tileyard
