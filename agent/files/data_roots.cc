#include "agent/files/data_roots.h"

#include <fcntl.h>

#include <algorithm>

#include "agent/host/failure.h"

namespace tileyard {

namespace fs = std::filesystem;

DataRoots::DataRoots(const std::vector<std::string>& roots) {
  for (const std::string& root : roots) {
    std::error_code error;
    if (fs::path real = fs::canonical(root, error); !error) roots_.push_back(std::move(real));
  }
}

OpenFile DataRoots::open_to_read(const std::string& path) const {
  return open_checked(path, O_NONBLOCK, path, "read");
}

OpenFile DataRoots::open_directory_of(const std::string& path) const {
  return open_checked(fs::path(path).parent_path(), O_DIRECTORY, path, "write");
}

OpenFile DataRoots::open_checked(const fs::path& target, int flags, const std::string& path,
                                 const char* verb) const {
  if (path.find('\0') != std::string::npos) throw invalid_input("a path cannot hold a null character");
  if (!target.is_absolute())
    throw invalid_input("the path ", path, " must be absolute, since the agents ", verb, " it");
  std::error_code error;
  require_inside(fs::weakly_canonical(target, error), path);
  OpenFile file(open(target.c_str(), O_RDONLY | O_CLOEXEC | flags), path, verb);
  require_inside(fs::read_symlink(concat("/proc/self/fd/", file.descriptor()), error), path);
  return file;
}

void DataRoots::require_inside(const fs::path& real, const std::string& path) const {
  if (std::ranges::any_of(
          roots_, [&](const fs::path& root) { return std::ranges::mismatch(root, real).in1 == root.end(); }))
    return;
  throw Error(
      kPermissionDenied,
      concat(path,
             " is outside the cluster's data roots: start the cluster with --data-root for its directory"));
}

}  // namespace tileyard
