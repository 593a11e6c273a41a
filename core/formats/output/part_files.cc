#include "core/formats/output/part_files.h"

#include <absl/crc/crc32c.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>

#include <ctime>

#include "core/disk/descriptor.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".tileyard-";
constexpr std::string_view kSuffix = ".part";
constexpr std::time_t kDay = std::time_t{24} * 60 * 60;

// The byte lies beyond any file's end, because on some file systems a lock keeps other writers out.
struct flock mark() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = off_t{1} << 62, .l_len = 1};
}

// On some cluster file systems, other machines do not see a lock. So its absence alone condemns only a part
// that was going to be overwritten anyway. An empty one may be about to get its mark.
bool is_abandoned(const fs::path& part, bool same_output) {
  const Descriptor file(part, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat status = {};
  if (!file || ::fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  struct flock lock = mark();
  const bool has_locks = ::fcntl(file.number(), F_OFD_GETLK, &lock) == 0;
  if (has_locks && lock.l_type != F_UNLCK) return false;
  return (has_locks && same_output && status.st_size > 0) || std::time(nullptr) - status.st_mtime > kDay;
}

}  // namespace

std::string hidden_prefix(const fs::path& output) {
  const auto hash = static_cast<std::uint32_t>(absl::ComputeCrc32c(output.filename().native()));
  return absl::StrCat(kPrefix, absl::Hex(hash, absl::kZeroPad8), "-");
}

std::string part_name(const fs::path& output, std::string_view unique) {
  return absl::StrCat(hidden_prefix(output), unique, kSuffix);
}

void mark_part_in_use(int descriptor) {
  struct flock lock = mark();
  (void)::fcntl(descriptor, F_OFD_SETLK, &lock);
}

void remove_abandoned_parts(const fs::path& output) {
  const std::string own = hidden_prefix(output);
  std::error_code error;
  for (fs::directory_iterator entry(output.parent_path(), error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(kPrefix) && name.ends_with(kSuffix) &&
        is_abandoned(entry->path(), name.starts_with(own))) {
      ::unlink(entry->path().c_str());
    }
  }
}

}  // namespace tileyard
