#include "agent/memory/partition.h"

#include "agent/memory/segment.h"

namespace tileyard {
namespace {

Index whole_huge_pages(Index bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

Index Partition::address_space_for(Index budget) {
  return whole_huge_pages(4 * budget) + 8 * largest_usual_slab(budget);
}

Index Partition::largest_usual_slab(Index budget) {
  return std::max(16 * kHugePage, whole_huge_pages(budget / 256));
}

Partition::Partition(std::span<std::byte> range, Index budget, Hooks hooks)
    : range_(range), budget_(budget), hooks_(std::move(hooks)) {
  unmapped_.give(0, std::ssize(range), 0, std::ssize(range));
}

std::byte* Partition::allocate(Index bytes, Index coming) {
  std::unique_lock lock(mutex_);
  used_ += bytes;
  std::optional<Index> offset = free_.take(bytes);
  while (!offset && add_slab(bytes, coming, lock)) offset = free_.take(bytes);
  if (!offset) {
    used_ -= bytes;
    return nullptr;
  }
  std::prev(slabs_.upper_bound(*offset))->second.used += bytes;
  return &range_[*offset];
}

void Partition::free(std::byte* data, Index bytes) {
  const std::scoped_lock lock(mutex_);
  auto& [begin, slab] = *std::prev(slabs_.upper_bound(offset_of(data)));
  free_.give(offset_of(data), bytes, begin, begin + std::ssize(slab.registration.memory));
  slab.used -= bytes;
  used_ -= bytes;
}

bool Partition::has_place_for(Index bytes) {
  const std::scoped_lock lock(mutex_);
  return free_.has(bytes) || committed_ + bytes <= budget_ + largest_usual_slab(budget_) ||
         std::ranges::any_of(slabs_, [](const auto& slab) { return slab.second.used == 0; });
}

void Partition::trim() {
  std::unique_lock lock(mutex_);
  release_empty_slabs(lock);
}

const Registration& Partition::registration_of(const std::byte* data) const {
  const std::shared_lock lock(slabs_mutex_);
  return std::prev(slabs_.upper_bound(offset_of(data)))->second.registration;
}

// Slabs start small, for small jobs, and hold a whole number of the tile that asks for them.
bool Partition::add_slab(Index tile_bytes, Index coming, std::unique_lock<std::mutex>& lock) {
  release_empty_slabs(lock);  // none of them is large enough
  const Index usual = std::min(committed_ / 8, largest_usual_slab(budget_));
  // Towards the end of what jobs have reserved, a whole slab would be resident and mostly unused.
  const Index expected = std::clamp(coming + tile_bytes, usual / 4, usual);
  const Index wanted = std::max(std::min(expected, budget_ - used_), kHugePage);
  const Index bytes = whole_huge_pages(std::max<Index>(wanted / tile_bytes, 1) * tile_bytes);
  const std::optional<Index> offset = unmapped_.take(bytes);
  if (!offset) return false;

  lock.unlock();
  const std::span<std::byte> pages = range_.subspan(*offset, bytes);
  hooks_.commit(pages);
  std::optional<Registration> registration = hooks_.enrol(pages);
  refused_by_fabric_ = !registration;
  if (!registration) Segment::release(pages);
  lock.lock();

  if (!registration) {
    unmapped_.give(*offset, bytes, 0, std::ssize(range_));
    return false;
  }
  free_.give(*offset, bytes, *offset, *offset + bytes);
  committed_ += bytes;
  const std::scoped_lock changing(slabs_mutex_);
  slabs_.emplace(*offset, Slab{*std::move(registration)});
  return true;
}

void Partition::release_empty_slabs(std::unique_lock<std::mutex>& lock) {
  std::vector<Registration> empty;
  for (auto next = slabs_.begin(); next != slabs_.end();) {
    const auto slab = next++;
    if (slab->second.used > 0) continue;
    free_.remove(slab->first);
    const std::scoped_lock changing(slabs_mutex_);
    empty.push_back(std::move(slabs_.extract(slab).mapped().registration));
  }
  if (empty.empty()) return;

  lock.unlock();
  for (Registration& registration : empty) {
    registration.handle.reset();
    Segment::release(registration.memory);
  }
  lock.lock();
  for (const Registration& registration : empty) {
    unmapped_.give(offset_of(registration.memory.data()), std::ssize(registration.memory), 0,
                   std::ssize(range_));
    committed_ -= std::ssize(registration.memory);
  }
}

}  // namespace tileyard
