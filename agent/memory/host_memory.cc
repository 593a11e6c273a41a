#include "agent/memory/host_memory.h"

#include <absl/strings/str_split.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "core/slurm_environment.h"

namespace tileyard {
namespace {

std::int64_t cgroup_limit(std::int64_t limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "memory")) continue;
    const std::filesystem::path root = "/sys/fs/cgroup/" + fields[1];
    for (std::filesystem::path group = fields[2];; group = group.parent_path()) {
      std::int64_t bytes = 0;
      if (std::ifstream(root / group.relative_path() /
                        (fields[1].empty() ? "memory.max" : "memory.limit_in_bytes")) >>
          bytes) {
        limit = std::min(limit, bytes);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

}  // namespace

std::int64_t host_memory_limit() {
  const std::int64_t limit = cgroup_limit(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  // Not every site enforces an allocation with a cgroup.
  std::int64_t mebibytes = number_in_environment("SLURM_MEM_PER_NODE");
  if (mebibytes == 0)
    mebibytes = number_in_environment("SLURM_MEM_PER_CPU") * number_in_environment("SLURM_CPUS_ON_NODE");
  return mebibytes > 0 ? std::min(limit, mebibytes << 20) : limit;
}

// A privileged process may pass the limit. Locking pages that are never touched shows that, and takes no
// memory.
std::optional<std::int64_t> lock_limit_below(std::int64_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= static_cast<rlim_t>(bytes))
    return std::nullopt;
  const std::size_t beyond = limit.rlim_cur + sysconf(_SC_PAGESIZE);
  void* const range = mmap(nullptr, beyond, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const bool privileged = range != MAP_FAILED && syscall(SYS_mlock2, range, beyond, MLOCK_ONFAULT) == 0;
  if (range != MAP_FAILED) munmap(range, beyond);
  return privileged ? std::nullopt : std::optional<std::int64_t>(limit.rlim_cur);
}

}  // namespace tileyard
