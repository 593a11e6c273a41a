// The part of writing a matrix file that depends on its format.
#pragma once

#include <absl/status/status.h>

#include <string_view>

#include "core/formats/matrix_header.h"
#include "core/formats/matrix_path.h"
#include "core/formats/output/atomic_file.h"

namespace tileyard {

// Owned by one thread. Its caller sees to it that exactly the header's elements are written, and that the
// file outlives it.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Whether the elements go into the file as they are, from where `begin` has left its descriptor.
  virtual bool raw() const { return false; }
  virtual absl::Status begin(const MatrixHeader& header, AtomicFile& file) = 0;
  virtual absl::Status write(std::string_view elements) = 0;
  // After this, all bytes are in the file.
  virtual absl::Status finish() = 0;
};

}  // namespace tileyard
