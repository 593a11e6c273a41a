// A file that must not outlast its process.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/disk/descriptor.h"

namespace tileyard {

// Removes a file when it is destroyed. If this process ends or executes a program first, a small one of its
// own does so.
class Remover {
 public:
  // The small process keeps the descriptor `held` open, and so its lock, until the file has gone.
  explicit Remover(std::string path, int held = -1);
  Remover(const Remover&) = delete;
  Remover& operator=(const Remover&) = delete;
  ~Remover();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  // The small process waits for this pipe to close.
  Descriptor pipe_;
  pid_t process_ = 0;
};

}  // namespace tileyard
