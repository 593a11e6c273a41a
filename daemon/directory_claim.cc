#include "daemon/directory_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "core/cluster_directory.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

absl::Status make_private(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error)
    return absl::ErrnoToStatus(error.value(), "cannot create the cluster directory " + directory.string());
  struct stat status{};
  if (stat(directory.c_str(), &status) != 0)
    return absl::ErrnoToStatus(errno, "cannot read " + directory.string());
  if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX) != 0) {
    return absl::PermissionDeniedError(directory.string() +
                                       " is shared or belongs to another user: name a directory of your own");
  }
  if (chmod(directory.c_str(), S_IRWXU) != 0)
    return absl::ErrnoToStatus(errno, "cannot protect " + directory.string());
  return absl::OkStatus();
}

// The holder may be a client that is only looking, or a daemon on its way out, so this tries for a while.
bool lock(int file, const fs::path& directory) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (flock(file, LOCK_EX | LOCK_NB) == 0) return true;
    std::error_code ignored;
    if (errno != EWOULDBLOCK)
      return !fs::exists(directory / kAddressFile, ignored);  // a file system without locks
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

}  // namespace

absl::StatusOr<DirectoryClaim> DirectoryClaim::take(const fs::path& directory) {
  if (absl::Status status = make_private(directory); !status.ok()) return status;
  const int file =
      open((directory / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot write to " + directory.string());
  Handle held([file] { close(file); });
  if (!lock(file, directory)) {
    return absl::AlreadyExistsError("another daemon is using " + directory.string() +
                                    ": stop it with 'tileyard down', or name another directory");
  }
  return DirectoryClaim(directory, std::move(held));
}

void DirectoryClaim::clear() const {
  for (const char* stale :
       {kAddressFile, kMetricsAddressFile, kCertificateFile, kKeyFile, kStoppedFile, kRestartFile})
    unlink((path_ / stale).c_str());
}

absl::Status DirectoryClaim::publish(const char* name, const std::string& text) const {
  const fs::path target = path_ / name;
  const std::string draft = target.string() + ".new";
  unlink(draft.c_str());
  std::ofstream out(draft);
  out << text;
  out.close();
  if (out && chmod(draft.c_str(), S_IRUSR | S_IWUSR) == 0 && rename(draft.c_str(), target.c_str()) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno != 0 ? errno : EIO, "cannot write " + target.string());
}

void DirectoryClaim::withdraw(const std::string& reason) const {
  publish(kStoppedFile, reason + "\n").IgnoreError();  // the directory may be gone
  unlink((path_ / kAddressFile).c_str());
  unlink((path_ / kKeyFile).c_str());
}

void DirectoryClaim::remove_directory() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tileyard
