// A file that appears whole or not at all.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "core/formats/input_file.h"

namespace tileyard {

// Owned by one thread. Until commit() the contents have no name, so even SIGKILL leaves nothing behind. Where
// the file system has no such files (NFS), they have a hidden name, which the destructor removes.
class AtomicFile {
 public:
  // Follows a symbolic link, and keeps the permissions of a file that it replaces.
  static absl::StatusOr<AtomicFile> create(const std::string& path);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  int descriptor() const { return file_.number(); }
  // A path by which this process can open the contents before they are committed.
  std::string private_path() const;

  absl::Status append(std::string_view bytes);
  // Makes the contents durable, and puts them in place.
  absl::Status commit();

  // "cannot write PATH: ...", with the reason in errno.
  absl::Status system_error() const;

 private:
  explicit AtomicFile(std::string name) : name_(std::move(name)) {}
  std::string hidden_name() const;
  bool link_as(const std::string& path) const;

  // As the user gave it.
  std::string name_;
  std::filesystem::path target_;
  // The name that the contents have for now, if any.
  std::string temporary_;
  Descriptor file_;
};

}  // namespace tileyard
