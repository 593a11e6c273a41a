#include "agent/memory/scratch.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace tileyard {
namespace {

constexpr auto kLocalDisks =
    std::to_array<long>({EXT4_SUPER_MAGIC, BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, 0x58465342 /* XFS */,
                         0xf2f52010 /* F2FS */, 0x2fc12fc1 /* ZFS */});

// 0 if the directory is of no use.
std::int64_t free_bytes(const char* directory, bool only_local) {
  struct statfs system{};
  if (directory == nullptr || statfs(directory, &system) != 0 || access(directory, W_OK | X_OK) != 0)
    return 0;
  if (only_local && std::ranges::count(kLocalDisks, system.f_type) == 0) return 0;
  return static_cast<std::int64_t>(system.f_bavail) * system.f_bsize;
}

std::string local_directory(const std::string& fallback) {
  const auto room = [](const char* directory) { return free_bytes(directory, true); };
  for (const char* variable : {"SLURM_TMPDIR", "TMPDIR"}) {
    if (const char* directory = std::getenv(variable); room(directory) > 0) return directory;
  }
  const char* roomiest = std::ranges::max({"/tmp", "/var/tmp", fallback.c_str()}, {}, room);
  return room(roomiest) > 0 ? roomiest : "";
}

}  // namespace

absl::StatusOr<Scratch> choose_scratch(const std::string& named, std::optional<std::int64_t> budget,
                                       const std::string& fallback, int agents) {
  std::error_code error;
  if (!named.empty()) std::filesystem::create_directories(named, error);
  if (!named.empty() && (error || access(named.c_str(), W_OK | X_OK) != 0))
    return absl::ErrnoToStatus(error ? error.value() : errno, "cannot write to --scratch " + named);
  const std::string directory = named.empty() ? local_directory(fallback) : named;
  if (directory.empty() && budget.value_or(0) > 0)
    return absl::NotFoundError("this host has no local disk for --disk: name a directory with --scratch");
  if (directory.empty()) return Scratch{};
  return Scratch{directory, budget.value_or(free_bytes(directory.c_str(), false) / 2 / agents)};
}

}  // namespace tileyard
