#include "core/formats/output/output_lock.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "core/formats/output/part_files.h"

namespace tileyard {
namespace {

bool has_name(const Descriptor& file, const std::string& path) {
  struct stat held = {}, named = {};
  return ::fstat(file.number(), &held) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

OutputLock::OutputLock(const std::filesystem::path& output) {
  const std::string path = output.parent_path() / (hidden_prefix(output) + "lock");
  // Each holder removes the file, so one that was waited for is no longer the lock.
  for (bool settled = false; !settled;) {
    file_ = Descriptor(path, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!file_) return;
    // It stays empty, and other users of the folder must be able to wait for it.
    (void)::fchmod(file_.number(), 0666);
    settled = ::flock(file_.number(), LOCK_EX) == 0 ? has_name(file_, path) : errno != EINTR;
  }
  remover_.emplace(path, file_.number());
}

}  // namespace tileyard
