// Folders, for those who may wait for a disk.
#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <vector>

namespace tileyard {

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
