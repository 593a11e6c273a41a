// Files for the tests of the formats, and what a reader makes of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/matrix_header.h"

namespace tileyard {

using Elements = std::vector<Complex>;

struct Loaded {
  MatrixHeader header;
  // Row by row. Empty for a matrix of more than a few million elements.
  Elements elements;
  std::vector<std::string> remarks;
  // Empty if all went well.
  std::string error;
};

// Also checks that each chunk keeps the reader's promises.
Loaded load(const std::string& path, std::optional<ElementType> type = {});

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(std::string_view name) const { return folder_ + "/" + std::string(name); }
  // Returns the file's path.
  std::string put(std::string_view name, std::string_view bytes) const;
  std::string contents(std::string_view name) const;
  std::vector<std::string> names() const;

 private:
  std::string folder_;
};

// Errors call the file just `name`.
Loaded load_bytes(std::string_view name, std::string_view bytes, std::optional<ElementType> type = {});

}  // namespace tileyard
