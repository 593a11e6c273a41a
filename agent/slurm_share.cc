#include "agent/slurm_share.h"

#include <absl/strings/str_cat.h>
#include <hwloc.h>
#include <unistd.h>

#include <memory>

#include "agent/memory/host_memory.h"
#include "core/byte_count.h"
#include "core/cluster_directory.h"
#include "core/slurm_environment.h"

namespace tileyard {
namespace {

// Slurm may count all the threads of a core, and bind to one of them.
std::int64_t cpus_of_own_cores() {
  using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;
  const Bitmap all(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  const Bitmap siblings(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  for (unsigned cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    const std::string list =
        absl::StrCat("/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list");
    hwloc_bitmap_list_sscanf(siblings.get(), read_trimmed_file(list).value_or(absl::StrCat(cpu)).c_str());
    hwloc_bitmap_or(all.get(), all.get(), siblings.get());
  }
  return hwloc_bitmap_weight(all.get());
}

}  // namespace

std::vector<std::string> slurm_shortfalls() {
  if (std::getenv(kWholeNodeVariable) == nullptr) return {};
  constexpr const char* kAdvice =
      ". Look for SLURM_ and SRUN_ variables, or a plugin of the site, that limit srun";
  std::vector<std::string> warnings;
  if (const std::int64_t cpus = cpus_of_own_cores(); cpus < job_cpus_on_this_node()) {
    warnings.push_back(absl::StrCat("Slurm gave the agents of a node only ", cpus, " of the job's ",
                                    job_cpus_on_this_node(), " CPUs there", kAdvice));
  }
  // A site may keep a few percent of the job's memory back.
  const std::int64_t memory =
      std::min(job_memory_on_this_node(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (host_memory_limit() < memory / 10 * 9) {
    warnings.push_back(absl::StrCat("Slurm gave the agents of a node only ",
                                    format_bytes(static_cast<double>(host_memory_limit())), " of the job's ",
                                    format_bytes(static_cast<double>(memory)), " there", kAdvice));
  }
  return warnings;
}

}  // namespace tileyard
