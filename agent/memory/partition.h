// The agent's memory for tiles, and its budget.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "agent/memory/free_ranges.h"
#include "agent/memory/registration.h"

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

  // Bytes of the budget that only its holder may allocate. One thread at a time uses a reservation.
  struct Reservation {
    Index size = 0;
    Index held = 0;  // may exceed the size, from memory that nobody has reserved
    Index unused() const { return std::max<Index>(size - held, 0); }
  };
  // Set it to 0 before it goes. What it holds then stays allocated.
  void resize(Reservation& reservation, Index bytes);

  // `bytes` is a multiple of kTileAlignment. Null if it would exceed the budget, or cannot be registered.
  std::byte* allocate(Index bytes, Reservation* reservation = nullptr);
  void free(std::byte* data, Index bytes, Reservation* reservation = nullptr);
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
  bool add_slab(Index tile_bytes, std::unique_lock<std::mutex>& lock);
  void release_empty_slabs(std::unique_lock<std::mutex>& lock);
  void account(Index bytes, Reservation* reservation);
  Index offset_of(const std::byte* data) const { return data - range_.data(); }

  const std::span<std::byte> range_;
  const Index budget_;
  const Hooks hooks_;
  std::atomic<Index> used_{0};
  std::atomic<Index> committed_{0};
  std::atomic<bool> refused_by_fabric_{false};

  std::mutex mutex_;
  Index reserved_ = 0;  // and not used
  FreeRanges unmapped_;
  FreeRanges free_;
  // Changed under both locks, so that look-ups need not take turns.
  mutable std::shared_mutex slabs_mutex_;
  std::map<Index, Slab> slabs_;  // by offset
};

}  // namespace tileyard
