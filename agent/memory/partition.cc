#include "agent/memory/partition.h"

#include "agent/memory/segment.h"

namespace tileyard {
namespace {

constexpr Index kLargestUsualSlab = Index{32} << 20;

Index whole_huge_pages(Index bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

Index Partition::address_space_for(Index budget) {
  return whole_huge_pages(4 * budget) + 8 * kLargestUsualSlab;
}

Partition::Partition(std::span<std::byte> range, Index budget, Hooks hooks)
    : range_(range), budget_(budget), hooks_(std::move(hooks)) {
  unmapped_.give(0, std::ssize(range), 0, std::ssize(range));
}

std::byte* Partition::allocate(Index bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > budget_ - used_) return nullptr;
  std::optional<Index> offset = free_.take(bytes);
  if (!offset && add_slab(bytes)) offset = free_.take(bytes);
  if (!offset) return nullptr;
  std::prev(slabs_.upper_bound(*offset))->second.used += bytes;
  used_ += bytes;
  return &range_[*offset];
}

void Partition::free(std::byte* data, Index bytes) {
  const std::scoped_lock lock(mutex_);
  auto& [begin, slab] = *std::prev(slabs_.upper_bound(offset_of(data)));
  free_.give(offset_of(data), bytes, begin, begin + std::ssize(slab.registration.memory));
  slab.used -= bytes;
  used_ -= bytes;
}

void Partition::trim() {
  const std::scoped_lock lock(mutex_);
  release_empty_slabs();
}

const Registration& Partition::registration_of(const std::byte* data) const {
  const std::shared_lock lock(slabs_mutex_);
  return std::prev(slabs_.upper_bound(offset_of(data)))->second.registration;
}

// Slabs start small, for small jobs, and hold a whole number of the tile that asks for them.
bool Partition::add_slab(Index tile_bytes) {
  release_empty_slabs();  // none of them is large enough
  const Index wanted =
      std::clamp<Index>(std::min(committed_ / 2, budget_ - used_), kHugePage, kLargestUsualSlab);
  const Index bytes = whole_huge_pages(std::max<Index>(wanted / tile_bytes, 1) * tile_bytes);
  const std::optional<Index> offset = unmapped_.take(bytes);
  if (!offset) return false;
  const std::span<std::byte> pages = range_.subspan(*offset, bytes);
  hooks_.bind(pages);
  Segment::commit(pages);
  std::optional<Registration> registration = hooks_.enrol(pages);
  refused_by_fabric_ = !registration;
  if (!registration) {
    Segment::release(pages);
    unmapped_.give(*offset, bytes, 0, std::ssize(range_));
    return false;
  }
  free_.give(*offset, bytes, *offset, *offset + bytes);
  committed_ += bytes;
  const std::scoped_lock lock(slabs_mutex_);
  slabs_.emplace(*offset, Slab{*std::move(registration)});
  return true;
}

void Partition::release_empty_slabs() {
  for (auto next = slabs_.begin(); next != slabs_.end();) {
    const auto slab = next++;
    if (slab->second.used > 0) continue;
    const Index offset = slab->first;
    const std::span<std::byte> pages = slab->second.registration.memory;
    {
      const std::scoped_lock lock(slabs_mutex_);
      slabs_.erase(slab);
    }
    Segment::release(pages);
    free_.remove(offset);
    unmapped_.give(offset, std::ssize(pages), 0, std::ssize(range_));
    committed_ -= std::ssize(pages);
  }
}

}  // namespace tileyard
