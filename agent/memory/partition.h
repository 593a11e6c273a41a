// The agent's memory for tiles.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "agent/memory/registration.h"
#include "core/store/free_ranges.h"

namespace tileyard {

// One address range, committed and registered in slabs as it fills. A tile lies within one slab. The range is
// several times the budget, so that what fits in bytes also finds a place. Any thread may call.
class Partition {
 public:
  struct Hooks {
    std::function<void(std::span<std::byte>)> commit;  // gives a slab its pages
    std::function<std::optional<Registration>(std::span<std::byte>)> enrol;
  };

  static Index address_space_for(Index budget);
  // Some cards take only a few thousand registrations, so a large budget has large slabs.
  static Index largest_usual_slab(Index budget);

  // `range` is aligned to huge pages, and outlives the partition.
  Partition(std::span<std::byte> range, Index budget, Hooks hooks);

  // `bytes` is a multiple of kTileAlignment, and about `coming` more will follow. The tile store keeps to the
  // budget. Null if the range is full, or cannot be registered.
  std::byte* allocate(Index bytes, Index coming = 0);
  void free(std::byte* data, Index bytes);
  // False if it would take a new slab, and the slabs already hold much more than the budget.
  bool has_place_for(Index bytes);
  // Gives the memory of empty slabs back to the system.
  void trim();

  // Of the slab round an allocated tile. It lasts as long as the tile.
  const Registration& registration_of(const std::byte* data) const;
  Index budget() const { return budget_; }
  Index used() const { return used_; }
  Index committed() const { return committed_; }
  // Whether the last slab was refused by the fabric, and not for the budget.
  bool refused_by_fabric() const { return refused_by_fabric_; }

 private:
  struct Slab {
    Registration registration;
    Index used = 0;
  };

  // These let go of the lock while they wait for the kernel, so that the progress thread is never held up
  // long.
  bool add_slab(Index tile_bytes, Index coming, std::unique_lock<std::mutex>& lock);
  void release_empty_slabs(std::unique_lock<std::mutex>& lock);
  Index offset_of(const std::byte* data) const { return data - range_.data(); }

  const std::span<std::byte> range_;
  const Index budget_;
  const Hooks hooks_;
  std::atomic<Index> used_{0};
  std::atomic<Index> committed_{0};
  std::atomic<bool> refused_by_fabric_{false};

  std::mutex mutex_;
  FreeRanges unmapped_;
  FreeRanges free_;
  // Changed under both locks, so that look-ups need not take turns.
  mutable std::shared_mutex slabs_mutex_;
  std::map<Index, Slab> slabs_;  // by offset
};

}  // namespace tileyard
