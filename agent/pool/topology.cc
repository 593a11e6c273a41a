#include "agent/pool/topology.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>

#include "core/check.h"

namespace tileyard {
namespace {

auto new_bitmap() {
  return std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>(hwloc_bitmap_alloc(), hwloc_bitmap_free);
}

}  // namespace

Topology::Topology(int slot, int slots, int cores) {
  check(hwloc_topology_init(&topology_) == 0, "hwloc starts");
  hwloc_topology_set_flags(topology_,
                           HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  check(hwloc_topology_load(topology_) == 0, "hwloc finds the machine's topology");
  const int depth = hwloc_get_type_or_below_depth(topology_, HWLOC_OBJ_CORE);
  const int available = static_cast<int>(hwloc_get_nbobjs_by_depth(topology_, depth));
  int first = slot * cores;
  if (cores == 0) {
    first = slots > available ? slot : slot * available / slots;
    cores = std::max(1, (slot + 1) * available / slots - first);
    oversubscribed_ = slots > available;
  } else {
    oversubscribed_ = slots * cores > available;
  }
  for (int core = first; core < first + cores; ++core)
    cores_.push_back(hwloc_get_obj_by_depth(topology_, depth, core % available));

  const auto domains = new_bitmap();
  for (const hwloc_obj* core : cores_) hwloc_bitmap_or(domains.get(), domains.get(), core->nodeset);
  for (int domain = -1; (domain = hwloc_bitmap_next(domains.get(), domain)) >= 0;)
    numa_domains_.push_back(domain);
}

Topology::~Topology() { hwloc_topology_destroy(topology_); }

std::vector<int> Topology::neighbours(int worker) const {
  std::vector<int> others;
  for (int step = 1; step < workers(); ++step) others.push_back((worker + step) % workers());
  std::ranges::stable_sort(others, std::greater(), [&](int other) {
    return hwloc_get_common_ancestor_obj(topology_, cores_[worker], cores_[other])->depth;
  });
  return others;
}

void Topology::pin_this_thread(int worker) const {
  if (!oversubscribed_) hwloc_set_cpubind(topology_, cores_[worker]->cpuset, HWLOC_CPUBIND_THREAD);
}

void Topology::bind(std::span<std::byte> memory) const {
  if (hwloc_get_nbobjs_by_type(topology_, HWLOC_OBJ_NUMANODE) < 2) return;
  const auto nodes = new_bitmap();
  for (const int domain : numa_domains_) hwloc_bitmap_set(nodes.get(), domain);
  // Any worker may run a tile's task, so an agent that spans nodes spreads its tiles over them.
  const auto policy = numa_domains_.size() > 1 ? HWLOC_MEMBIND_INTERLEAVE : HWLOC_MEMBIND_BIND;
  hwloc_set_area_membind(topology_, memory.data(), memory.size(), nodes.get(), policy,
                         HWLOC_MEMBIND_BYNODESET);
}

}  // namespace tileyard
