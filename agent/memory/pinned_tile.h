// The tile store for threads that may block. They wait for nothing but the disk.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "core/store/tile_store.h"

namespace tileyard {

// Like the SDK's reasons, the first has its number from tileyard.v1.Error.Reason. The second stops at the
// daemon.
inline constexpr Reason kDiskFailed{16};
inline constexpr Reason kDamagedPage{100};

Error error_of(const StoreFault& fault);

// Makes a request that is true if it is granted at once, and otherwise waits for its answer. Throws Error.
void await_store(absl::FunctionRef<bool(StoreAnswer)> request);

// Gives a pinned, packed tile a new length, and returns its new memory. Throws Error.
std::byte* resize_pinned(StoredTile& tile, Index bytes);

// Keeps a tile in memory. Its set must outlive it.
class PinnedTile {
 public:
  enum class Use : std::uint8_t { read, change, overwrite };

  // Throws Error.
  PinnedTile(TileSet& set, Index i, Index j, Use use);

  std::byte* data() const { return tile_->data; }
  // Without the padding that follows them in a partition.
  std::span<std::byte> elements() const;
  void resize(Index bytes) { resize_pinned(*tile_, bytes); }

 private:
  struct Unpin {
    void operator()(StoredTile* tile) const { tile->set->store().unpin(*tile); }
  };

  std::unique_ptr<StoredTile, Unpin> tile_;
  Index i_, j_;
};

// Of tile (i, j), which nobody is resizing.
Index element_bytes(TileSet& set, Index i, Index j);

}  // namespace tileyard
