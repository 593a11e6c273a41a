#include "agent/plugin_copies.h"

#include <sys/mman.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <fstream>

#include "core/disk/descriptor.h"

namespace tileyard {
namespace {

constexpr std::size_t kBytesAtOnce = std::size_t{1} << 30;

// -1 if it fails.
int copy_to_memory(const std::string& path) {
  const Descriptor file(path, O_RDONLY);
  const Descriptor copy(memfd_create("tileyard-plugin", MFD_CLOEXEC));
  ssize_t count = 1;
  while (count > 0) count = sendfile(copy.number(), file.number(), nullptr, kBytesAtOnce);
  return count == 0 ? fcntl(copy.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
}

bool same_bytes(const std::string& one, const std::string& other) try {
  std::ifstream a(one, std::ios::binary);
  std::ifstream b(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return a && b && std::equal(Bytes(a), Bytes(), Bytes(b), Bytes());
} catch (const std::ios::failure&) {
  return false;
}

}  // namespace

std::vector<std::string> choose_plugin_files(const std::vector<std::string>& paths,
                                             Inheritance& inheritance) {
  std::vector<std::string> files = paths;
  inheritance.plugin_copies.resize(paths.size(), -1);
  for (std::size_t k = 0; k < paths.size(); ++k) {
    int& copy = inheritance.plugin_copies[k];
    if (!inheritance.restarted) {
      copy = copy_to_memory(paths[k]);
    } else if (copy >= 0 && fcntl(copy, F_SETFD, FD_CLOEXEC) == 0) {
      // The file itself is better, since it finds the libraries beside it.
      const std::string kept = "/proc/self/fd/" + std::to_string(copy);
      if (!same_bytes(paths[k], kept)) files[k] = kept;
    }
  }
  bequeath(inheritance);
  return files;
}

}  // namespace tileyard
