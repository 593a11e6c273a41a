#include "agent/memory/pinned_tile.h"

#include <absl/cleanup/cleanup.h>

#include <condition_variable>

namespace tileyard {

Error error_of(const StoreFault& fault) {
  constexpr std::array kReasons = {Reason::out_of_memory, kDiskFailed, kDamagedPage};
  return {kReasons[static_cast<int>(fault.kind)], fault.message};
}

void await_store(absl::FunctionRef<bool(StoreAnswer)> request) {
  std::mutex mutex;
  std::condition_variable changed;
  bool answered = false;
  std::optional<StoreFault> fault;
  const bool granted = request([&](const StoreFault* found) {
    const std::scoped_lock lock(mutex);
    if (found != nullptr) fault = *found;
    answered = true;
    changed.notify_one();
  });
  if (granted) return;
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return answered; });
  if (fault) throw error_of(*fault);
}

std::byte* resize_pinned(StoredTile& tile, Index bytes) {
  TileStore& store = tile.set->store();
  store.resize(tile, aligned_for_tiles(std::max<Index>(bytes, 1)));
  const absl::Cleanup unpin = [&] { store.unpin(tile); };
  await_store(std::bind_front(&TileStore::pin, &store, std::ref(tile), TileStore::Use{true, true}));
  std::fill(tile.data + bytes, tile.data + tile.bytes, std::byte{0});
  return tile.data;
}

PinnedTile::PinnedTile(TileSet& set, Index i, Index j, Use use) : tile_(&set.at(i, j)), i_(i), j_(j) {
  await_store(std::bind_front(&TileStore::pin, &set.store(), std::ref(*tile_),
                              TileStore::Use{.blank = use == Use::overwrite, .urgent = true}));
  if (use == Use::change) set.store().change(*tile_);
}

std::span<std::byte> PinnedTile::elements() const {
  return {data(), static_cast<std::size_t>(element_bytes(*tile_->set, i_, j_))};
}

Index element_bytes(TileSet& set, Index i, Index j) {
  const Layout& layout = set.layout();
  return layout.packed() ? set.at(i, j).bytes : layout.height(i) * layout.width(j) * size_of(layout.type());
}

}  // namespace tileyard
