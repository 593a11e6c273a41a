// An agent's tile store, on its partition and its node's disk.
#pragma once

#include <cstring>

#include "agent/memory/page_file.h"
#include "agent/memory/partition.h"
#include "agent/memory/scratch.h"
#include "core/store/tile_store.h"

namespace tileyard {

// Any thread may call.
class TileMemory final : private StorePort {
 public:
  TileMemory(AgentId self, std::span<std::byte> range, Index budget, Partition::Hooks hooks,
             const Scratch& scratch)
      : partition_(range, budget, std::move(hooks)),
        file_(scratch.directory, self, std::bind_front(&TileStore::moved, &store_)),
        store_(*this, self, budget, scratch.budget) {}
  TileMemory(const TileMemory&) = delete;
  TileMemory& operator=(const TileMemory&) = delete;
  ~TileMemory() { stop_disk(); }

  void stop_disk() { file_.stop(); }

  Partition& partition() { return partition_; }
  TileStore& store() { return store_; }
  Nanoseconds disk_busy() const { return file_.busy(); }
  // Gives the system back the memory and the disk that hold no tile. One thread at a time.
  void trim() {
    partition_.trim();
    const TileStore::Totals now = store_.totals();
    if (now.disk_used != trimmed_at_.disk_used || now.written_bytes != trimmed_at_.written_bytes)
      store_.for_each_gap(std::bind_front(&PageFile::discard, &file_));
    trimmed_at_ = now;
  }

 private:
  std::byte* allocate(Index bytes, Index coming) override { return partition_.allocate(bytes, coming); }
  void free(std::byte* data, Index bytes) override { partition_.free(data, bytes); }
  bool has_place_for(Index bytes) override { return partition_.has_place_for(bytes); }
  void clear(std::byte* data, Index bytes) override { std::memset(data, 0, bytes); }
  void read(StoredTile& tile) override { file_.start(tile, false); }
  void write(StoredTile& tile) override { file_.start(tile, true); }

  Partition partition_;
  PageFile file_;
  TileStore store_;
  TileStore::Totals trimmed_at_;
};

}  // namespace tileyard
