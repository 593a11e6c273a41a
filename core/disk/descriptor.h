// An open file, for those who may wait for a disk. Where a result is false, errno says why.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

namespace tileyard {

// One thread at a time may call.
class Descriptor {
 public:
  // Takes what `open` returned.
  explicit Descriptor(int number = -1) : number_(number) {}
  // A file that it creates is for its owner alone.
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    const int cause = errno;
    if (number_ >= 0) ::close(number_);
    errno = cause;
  }

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  // Leaves the closing to the caller.
  int release() { return std::exchange(number_, -1); }

  // A network file system may report a failed write only here.
  [[nodiscard]] bool sync_and_close() { return fsync(number_) == 0 && ::close(release()) == 0; }

 private:
  int number_;
};

// Where a link leads, even if nothing is there; any other path as it is.
inline std::filesystem::path behind_link(const std::filesystem::path& path) {
  std::error_code no_link;
  const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
  return no_link ? path : target;
}

// Makes the names in a folder outlive the machine.
[[nodiscard]] inline bool sync_folder(const std::filesystem::path& folder) {
  const Descriptor names(folder, O_RDONLY | O_DIRECTORY);
  // Some network file systems need no such sync, and refuse it.
  return names && (fsync(names.number()) == 0 || errno == EINVAL);
}

}  // namespace tileyard
