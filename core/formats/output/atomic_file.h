// A file that appears whole or not at all.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/disk/descriptor.h"
#include "core/disk/remover.h"

namespace tileyard {

// Owned by one thread. Until commit() the contents have no name, or a hidden one where the file system needs
// one (NFS, Lustre). Either way, even SIGKILL leaves nothing behind.
class AtomicFile {
 public:
  // Follows a symbolic link, and keeps the permissions of a file that it replaces.
  static absl::StatusOr<AtomicFile> create(const std::string& path);

  int descriptor() const { return file_.number(); }
  // A path by which this process can open the contents before they are committed.
  std::string private_path() const;
  // Where the contents go, after symbolic links.
  const std::filesystem::path& target() const { return target_; }
  // From now on, commit() fails rather than undo another writer's change to the file.
  void guard_against_changes();

  absl::Status append(std::string_view bytes);
  // Makes the contents durable, and puts them in place.
  absl::Status commit();

  // "cannot write PATH: ...", with the reason in errno.
  absl::Status system_error() const;

 private:
  explicit AtomicFile(std::string name) : name_(std::move(name)) {}
  void take_hidden_name();
  bool link_as(const std::string& path) const;

  // As the user gave it.
  std::string name_;
  std::filesystem::path target_;
  // Of the name that the contents have for now, if any.
  std::unique_ptr<Remover> part_;
  Descriptor file_;
  std::optional<std::string> guarded_version_;
};

}  // namespace tileyard
