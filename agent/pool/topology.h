// The cores that an agent takes, and the memory near them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

struct hwloc_topology;
struct hwloc_obj;

namespace tileyard {

// Immutable once built.
class Topology {
 public:
  // Takes `cores` physical cores of the affinity mask as agent `slot` of `slots` on this host; 0 takes an
  // even share. Slots get disjoint cores while there are enough, and wrap round after that.
  Topology(int slot, int slots, int cores);
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  ~Topology();

  int workers() const { return static_cast<int>(cores_.size()); }
  // Whether the agents of this host have more workers than there are cores.
  bool oversubscribed() const { return oversubscribed_; }
  // The other workers, those that share the most cache first.
  std::vector<int> neighbours(int worker) const;

  // Those of its cores, as Linux numbers them.
  const std::vector<int>& numa_domains() const { return numa_domains_; }

  // Does nothing when oversubscribed, since the kernel then balances better.
  void pin_this_thread(int worker) const;
  // Spreads pages that are not yet touched over those domains.
  void bind(std::span<std::byte> memory) const;

 private:
  hwloc_topology* topology_ = nullptr;
  std::vector<hwloc_obj*> cores_;
  std::vector<int> numa_domains_;
  bool oversubscribed_ = false;
};

}  // namespace tileyard
