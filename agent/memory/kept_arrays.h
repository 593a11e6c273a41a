// This agent's tiles of the arrays that outlive their jobs.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>

#include "core/store/tile_set.h"

namespace tileyard {

// The daemon's number for the tiles of one array.
enum class StorageId : std::uint64_t {};

using NumberedTiles = std::vector<std::pair<StorageId, std::shared_ptr<TileSet>>>;

// The daemon sees to it that uploads, downloads and jobs do not use them at cross purposes. Any thread may
// call.
class KeptArrays {
 public:
  void put(StorageId id, std::shared_ptr<TileSet> tiles);
  // Null if there is none.
  std::shared_ptr<TileSet> find(StorageId id) const;
  void drop(StorageId id);
  // Calls visit(id, tiles), which must not call back.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, tiles] : arrays_) visit(id, *tiles);
  }

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<StorageId, std::shared_ptr<TileSet>> arrays_;
};

}  // namespace tileyard
