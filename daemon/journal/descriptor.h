// Files and folders, for those who may wait for a disk.
#pragma once

#include <absl/status/status.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

namespace tileyard {

// An open file. If it is false, errno says why.
class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

// Makes the names in a folder outlive the machine.
inline absl::Status sync_folder(const std::filesystem::path& folder) {
  const Descriptor names(folder, O_RDONLY | O_DIRECTORY);
  // Some network file systems need no such sync, and refuse it.
  if (names && (fsync(names.number()) == 0 || errno == EINVAL)) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot sync " + folder.string());
}

inline absl::Status make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error ? absl::ErrnoToStatus(error.value(), "cannot create " + folder.string()) : absl::OkStatus();
}

// None if the folder cannot be read.
inline std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    files.push_back(file->path());
  }
  return files;
}

}  // namespace tileyard
