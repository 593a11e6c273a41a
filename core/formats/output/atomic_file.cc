#include "core/formats/output/atomic_file.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "core/formats/output/part_files.h"
#include "core/formats/output/permissions.h"

namespace tileyard {
namespace {

// Empty if there is no such file. Opening it makes a network file system ask its server.
std::string version_of(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status = {};
  if (!file || ::fstat(file.number(), &status) != 0) return "";
  return absl::StrCat(status.st_ino, " ", status.st_size, " ", status.st_mtim.tv_sec, " ",
                      status.st_mtim.tv_nsec);
}

}  // namespace

absl::StatusOr<AtomicFile> AtomicFile::create(const std::string& path) {
  AtomicFile file(path);
  std::error_code error;
  file.target_ = std::filesystem::absolute(path, error);
  for (int depth = 0; depth < 40 && std::filesystem::is_symlink(file.target_, error); ++depth) {
    file.target_ = file.target_.parent_path() / std::filesystem::read_symlink(file.target_, error);
  }

  struct stat old = {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return file.system_error();
  if (exists && !S_ISREG(old.st_mode)) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot write ", path, ": it is a directory, a pipe or a device. Name a file."));
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) return file.system_error();

  remove_abandoned_parts(file.target_);
  // The contents are private until they have the old file's permissions.
  const mode_t mode = exists ? 0600 : 0666;
  file.file_ = Descriptor(::open(file.target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  if (!file.file_ || ::access(file.private_path().c_str(), F_OK) != 0) {
    file.take_hidden_name();
    file.file_ = Descriptor(::open(file.part_->path().c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
    if (!file.file_) return file.system_error();
  }
  mark_part_in_use(file.descriptor());
  return file;
}

std::string AtomicFile::private_path() const {
  return part_ ? part_->path() : absl::StrCat("/proc/self/fd/", descriptor());
}

void AtomicFile::guard_against_changes() { guarded_version_ = version_of(target_); }

absl::Status AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return system_error();
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::commit() {
  copy_permissions(target_, descriptor());
  if (::fsync(descriptor()) != 0) return system_error();
  if (guarded_version_ && *guarded_version_ != version_of(target_)) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot write ", name_, ": another program has changed it meanwhile. Write it again."));
  }
  // A link cannot replace a file, so that takes a second name and a rename.
  if (!part_ && !link_as(target_)) {
    take_hidden_name();
    if (!link_as(part_->path())) return system_error();
  }
  if (part_ && ::rename(part_->path().c_str(), target_.c_str()) != 0) return system_error();
  part_.reset();
  file_ = Descriptor();
  // The file is in place, whether or not its directory lets itself be synchronised.
  (void)sync_folder(target_.parent_path());
  return absl::OkStatus();
}

absl::Status AtomicFile::system_error() const {
  const int error = errno;
  const std::string reason =
      error == ENOENT ? "its directory does not exist" : std::generic_category().message(error);
  return {absl::ErrnoToStatusCode(error == 0 ? EIO : error),
          absl::StrCat("cannot write ", name_, ": ", reason, ".")};
}

void AtomicFile::take_hidden_name() {
  std::random_device random;
  const std::string unique = absl::StrCat(absl::Hex(random()), absl::Hex(random()));
  part_ = std::make_unique<Remover>(target_.parent_path() / part_name(target_, unique));
}

bool AtomicFile::link_as(const std::string& path) const {
  const std::string unnamed = absl::StrCat("/proc/self/fd/", descriptor());
  return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace tileyard
