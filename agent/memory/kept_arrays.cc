#include "agent/memory/kept_arrays.h"

namespace tileyard {

void KeptArrays::put(StorageId id, std::shared_ptr<TileSet> tiles) {
  const std::scoped_lock lock(mutex_);
  if (tiles != nullptr) arrays_[id].swap(tiles);
}

std::shared_ptr<TileSet> KeptArrays::find(StorageId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : found->second;
}

void KeptArrays::drop(StorageId id) {
  const std::shared_ptr<TileSet> last = find(id);  // frees the tiles outside the lock
  const std::scoped_lock lock(mutex_);
  arrays_.erase(id);
}

}  // namespace tileyard
