// The directories under which workflows may name files.
#pragma once

#include <filesystem>
#include <vector>

#include "agent/files/open_file.h"

namespace tileyard {

// A path is judged by where it leads, after `..` and symbolic links, and judged again once it is open, so
// that swapping a link meanwhile gains nothing. Immutable. Refusals are thrown as Error.
class DataRoots {
 public:
  explicit DataRoots(const std::vector<std::string>& roots);

  OpenFile open_to_read(const std::string& path) const;
  // The directory that `path` is to be written in.
  OpenFile open_directory_of(const std::string& path) const;

 private:
  OpenFile open_checked(const std::filesystem::path& target, int flags, const std::string& path,
                        const char* verb) const;
  void require_inside(const std::filesystem::path& real, const std::string& path) const;

  std::vector<std::filesystem::path> roots_;
};

}  // namespace tileyard
