#include "core/slurm_environment.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace tileyard {

std::int64_t number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  std::int64_t number = 0;
  return text != nullptr && absl::SimpleAtoi(text, &number) ? number : 0;
}

// The list reads as "72(x2),36". A step on fewer nodes than the job numbers them anew, so only the least
// count is then certain.
std::int64_t job_cpus_on_this_node() {
  const char* list = std::getenv("SLURM_JOB_CPUS_PER_NODE");
  std::vector<std::int64_t> by_node;
  for (const std::string_view group : absl::StrSplit(list != nullptr ? list : "", ',', absl::SkipEmpty())) {
    const std::vector<std::string_view> parts =
        absl::StrSplit(group, absl::ByAnyChar("(x)"), absl::SkipEmpty());
    std::int64_t cpus = 0;
    std::uint16_t nodes = 1;
    if (parts.empty() || !absl::SimpleAtoi(parts[0], &cpus) ||
        (parts.size() > 1 && !absl::SimpleAtoi(parts[1], &nodes)))
      return 0;
    by_node.insert(by_node.end(), nodes, cpus);
  }
  if (by_node.empty()) return 0;
  const std::int64_t node = number_in_environment("SLURM_NODEID");
  const bool all_nodes = number_in_environment("SLURM_STEP_NUM_NODES") == std::ssize(by_node);
  return all_nodes && node >= 0 && node < std::ssize(by_node) ? by_node[node] : std::ranges::min(by_node);
}

std::int64_t job_memory_on_this_node() {
  const std::int64_t mebibytes = number_in_environment("SLURM_MEM_PER_NODE");
  return (mebibytes > 0 ? mebibytes : number_in_environment("SLURM_MEM_PER_CPU") * job_cpus_on_this_node())
         << 20;
}

}  // namespace tileyard
