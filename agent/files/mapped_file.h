// A file on a local disk, mapped for reading, which is safe even if it shrinks meanwhile.
#pragma once

#include <memory>
#include <span>

#include "agent/files/open_file.h"

namespace tileyard {

// Touching a mapping past its file's end, or where the disk fails, raises SIGBUS. A handler puts zeros there
// and marks the file, so that one job fails instead of the agent. Any thread may read.
class MappedFile {
 public:
  // Null where reading is better or safer: on a network file system, or when many files are mapped already.
  static std::unique_ptr<MappedFile> map(const OpenFile& file, std::size_t bytes);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const;
  // Ask after reading. If true, some of what was read may be zeros.
  bool damaged() const;

 private:
  MappedFile(int descriptor, std::size_t slot) : descriptor_(descriptor), slot_(slot) {}

  int descriptor_;
  std::size_t slot_;
};

}  // namespace tileyard
