// This agent's tiles of the arrays that outlive their jobs.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>

#include "agent/memory/partition.h"

namespace tileyard {

// The daemon's number for the tiles of one array.
enum class StorageId : std::uint64_t {};

// Owns its tiles. The daemon sees to it that uploads, downloads and jobs do not use them at cross purposes.
class StoredTiles {
 public:
  // `tiles` go column by column, with null for those that this agent does not hold.
  StoredTiles(Partition& partition, const Layout& layout, std::vector<std::byte*> tiles)
      : partition_(partition), layout_(layout), tiles_(std::move(tiles)) {}
  // Null if the budget is too small.
  static std::shared_ptr<StoredTiles> zeros(Partition& partition, const Layout& layout, AgentId self);
  StoredTiles(const StoredTiles&) = delete;
  StoredTiles& operator=(const StoredTiles&) = delete;
  ~StoredTiles();

  const Layout& layout() const { return layout_; }
  std::span<std::byte* const> tiles() const { return tiles_; }
  std::byte* tile(Index i, Index j) const { return tiles_[i + j * layout_.tile_rows()]; }

 private:
  Partition& partition_;
  Layout layout_;
  std::vector<std::byte*> tiles_;
};

// Any thread may call.
class Store {
 public:
  void put(StorageId id, std::shared_ptr<StoredTiles> tiles);
  // Null if there is none.
  std::shared_ptr<StoredTiles> find(StorageId id) const;
  void drop(StorageId id);
  std::vector<StorageId> ids() const;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<StorageId, std::shared_ptr<StoredTiles>> arrays_;
};

}  // namespace tileyard
