// Lets one writer at a time rewrite a file from its present contents.
#pragma once

#include <filesystem>
#include <optional>

#include "core/disk/remover.h"

namespace tileyard {

// The lock is on a hidden file beside the output, since the output itself is replaced, and may not exist.
// Where the file system has no locks, it keeps nobody out.
class OutputLock {
 public:
  // Waits until the writer before it has ended.
  explicit OutputLock(const std::filesystem::path& output);

 private:
  // The name goes before the lock does.
  Descriptor file_;
  std::optional<Remover> remover_;
};

}  // namespace tileyard
