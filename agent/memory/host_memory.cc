#include "agent/memory/host_memory.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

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

std::int64_t number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  std::int64_t number = 0;
  return text != nullptr && absl::SimpleAtoi(text, &number) ? number : 0;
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

}  // namespace tileyard
