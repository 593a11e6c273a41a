#include "core/formats/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

namespace tileyard {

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
    return bad_file("cannot write ", path, ": it is a directory, a pipe or a device. Name a file.");
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) return file.system_error();

  file.file_ = Descriptor(::open(file.target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (file.descriptor() < 0 || ::access(file.private_path().c_str(), F_OK) != 0) {
    const std::string temporary = file.hidden_name();
    const int descriptor = ::open(temporary.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0) return file.system_error();
    file.file_ = Descriptor(descriptor);
    file.temporary_ = temporary;
  }
  // Some file systems have no permissions to keep.
  if (exists) (void)::fchmod(file.descriptor(), old.st_mode & 0777);
  return file;
}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : name_(std::move(other.name_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      file_(std::move(other.file_)) {}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

std::string AtomicFile::private_path() const {
  return temporary_.empty() ? absl::StrCat("/proc/self/fd/", descriptor()) : temporary_;
}

absl::Status AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return system_error();
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::commit() {
  if (::fsync(descriptor()) != 0) return system_error();
  // A link cannot replace a file, so that takes a second name and a rename.
  if (temporary_.empty() && !link_as(target_)) {
    const std::string temporary = hidden_name();
    if (!link_as(temporary)) return system_error();
    temporary_ = temporary;
  }
  if (::close(file_.release()) != 0) return system_error();
  if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) return system_error();
  temporary_.clear();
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

std::string AtomicFile::hidden_name() const {
  std::random_device random;
  return target_.parent_path() / absl::StrCat(".tileyard-", absl::Hex(random()), absl::Hex(random()));
}

bool AtomicFile::link_as(const std::string& path) const {
  return ::linkat(AT_FDCWD, private_path().c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace tileyard
