#include "agent/memory/store.h"

#include <cstring>

namespace tileyard {

std::shared_ptr<StoredTiles> StoredTiles::zeros(Partition& partition, const Layout& layout, AgentId self) {
  auto stored = std::make_shared<StoredTiles>(
      partition, layout, std::vector<std::byte*>(layout.tile_rows() * layout.tile_cols()));
  bool fits = true;
  layout.for_each_tile([&](Index i, Index j) {
    if (!fits || !layout.holds(self, i, j)) return;
    std::byte* data = stored->tiles_[i + j * layout.tile_rows()] =
        partition.allocate(layout.tile_bytes(i, j));
    fits = data != nullptr;
    if (fits) std::memset(data, 0, layout.tile_bytes(i, j));
  });
  return fits ? stored : nullptr;
}

StoredTiles::~StoredTiles() {
  layout_.for_each_tile([&](Index i, Index j) {
    if (std::byte* data = tile(i, j)) partition_.free(data, layout_.tile_bytes(i, j));
  });
}

void Store::put(StorageId id, std::shared_ptr<StoredTiles> tiles) {
  const std::scoped_lock lock(mutex_);
  arrays_[id] = std::move(tiles);
}

std::shared_ptr<StoredTiles> Store::find(StorageId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : found->second;
}

std::vector<StorageId> Store::ids() const {
  const std::scoped_lock lock(mutex_);
  std::vector<StorageId> ids;
  ids.reserve(arrays_.size());
  for (const auto& [id, tiles] : arrays_) ids.push_back(id);
  return ids;
}

void Store::drop(StorageId id) {
  const std::shared_ptr<StoredTiles> last = find(id);  // frees the tiles outside the lock
  const std::scoped_lock lock(mutex_);
  arrays_.erase(id);
}

}  // namespace tileyard
