#include "kernels/tile/blas/packed_tiles.h"

namespace tileyard::blas {
namespace {

constexpr Index kSmallest = 1024;  // elements; fewer are packed in the time that it takes to look for them
constexpr std::size_t kMostEntries = 4096;

}  // namespace

PackedTiles::Place PackedTiles::find(std::uint64_t key, Index size) {
  size = (size + 7) / 8 * 8;
  if (size < kSmallest || size > kCapacity) return {};
  if (entries_.size() == kMostEntries) entries_.clear();
  const auto [found, first] = entries_.try_emplace(key);
  Entry& entry = found->second;
  if (end_ - entry.place <= kCapacity) {
    entry.seen = missed_;
    return {ring_.data() + entry.place % kCapacity, true};
  }
  missed_ += size;
  const Index room = size > kLarge ? size : kCapacity;
  const bool soon = !first && missed_ - entry.seen <= room;
  entry.seen = missed_;
  if (!soon && size > kSmall) return {};
  if (end_ % kCapacity + size > room) end_ += kCapacity - end_ % kCapacity;
  entry.place = end_;
  end_ += size;
  return {ring_.data() + entry.place % kCapacity, false};
}

}  // namespace tileyard::blas
