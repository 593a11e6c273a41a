#include "kernels/tile/sparse/workspace.h"

#include <algorithm>

namespace tileyard::sparse {
namespace {

constexpr std::size_t kAlignment = 64;

}  // namespace

// The end of each tile is left out, so that no block joins two of them.
Workspace::Workspace(Tiles<void> tiles) {
  for (Index t = 0; t < tiles.size(); ++t) {
    const auto bytes = static_cast<std::size_t>(tiles[t].size() * size_of(tiles[t].type()));
    free_.emplace(static_cast<std::byte*>(tiles[t].data()), (bytes - 1) / kAlignment * kAlignment);
  }
}

void* Workspace::take(std::size_t bytes) {
  bytes = (bytes / kAlignment + 1) * kAlignment;
  const auto found = std::ranges::find_if(free_, [&](const auto& block) { return block.second >= bytes; });
  if (found == free_.end()) return nullptr;
  const auto [start, size] = *found;
  free_.erase(found);
  if (size > bytes) free_.emplace(start + bytes, size - bytes);
  taken_.emplace(start, bytes);
  return start;
}

void Workspace::give_back(void* block) {
  const auto given = free_.insert(taken_.extract(static_cast<std::byte*>(block))).position;
  const auto join_with_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == free_.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    free_.erase(next);
  };
  join_with_next(given);
  if (given != free_.begin()) join_with_next(std::prev(given));
}

std::size_t Workspace::size_of_block(const void* block) const {
  const auto found = taken_.find(static_cast<const std::byte*>(block));
  return found == taken_.end() ? 0 : found->second;
}

void* Workspace::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  if (void* block = take(bytes)) return block;
  throw std::bad_alloc();
}

void Workspace::do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  give_back(block);
}

}  // namespace tileyard::sparse
