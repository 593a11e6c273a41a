// Reading a matrix file of any format in bounded memory.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/matrix_header.h"
#include "core/layout/rectangle.h"

namespace tileyard {

// No chunk is larger, the indices of entries included.
inline constexpr Index kMatrixChunkBytes = Index{1} << 20;

// Part of a matrix: a dense rectangle to store, or single entries to add. Elements in no chunk are zero.
struct MatrixChunk {
  enum class Kind { block, entries };

  Kind kind = Kind::block;
  // Of a block. Blocks never overlap.
  Rectangle area;
  bool column_major = false;
  // Of entries, from 0. A place may come more than once.
  std::vector<Index> rows;
  std::vector<Index> cols;
  // The elements, little-endian, in the header's type. A string, so that it can be swapped into a message.
  std::string data;
};

// Owned by one thread. An error is one sentence that names the file, and the line or byte where there is one.
// Every error is the input's fault. After one, the reader is of no further use.
class MatrixReader {
 public:
  // Chooses the format by the path (see docs/files.md), and reads the header. Text is parsed straight into
  // `type`, if there is one, as ElementParser says. A binary file keeps its own.
  static absl::StatusOr<std::unique_ptr<MatrixReader>> open(const std::string& path,
                                                            std::optional<ElementType> type = {});

  virtual ~MatrixReader() = default;

  virtual const MatrixHeader& header() const = 0;
  // What the user should be told, such as what of the file is left out. Each names the file.
  virtual std::vector<std::string> remarks() const { return {}; }
  // Before `next`. A file that can be read in any order then keeps to strips of the longest_strip.
  virtual void suit(const Layout& /*layout*/, Index /*memory*/) {}
  // Overwrites `chunk`, reusing its storage. False at the end, once the whole file has been found sound.
  virtual absl::StatusOr<bool> next(MatrixChunk& chunk) = 0;
};

}  // namespace tileyard
