// All that a tile store does to the world.
#pragma once

#include <functional>
#include <string>

#include "core/store/tile_set.h"

namespace tileyard {

struct StoreFault {
  enum class Kind : std::uint8_t { no_room, disk_failed, damaged };

  Kind kind;
  std::string message;
};

// Ends a request that had to wait, with null if all is well. It runs under the store's lock, on any thread.
using StoreAnswer = std::function<void(const StoreFault*)>;

// Any thread may call. No method may call back into the store before it returns.
class StorePort {
 public:
  // Null if the system refuses. About `coming` more bytes have been promised.
  virtual std::byte* allocate(Index bytes, Index coming) = 0;
  virtual void free(std::byte* data, Index bytes) = 0;
  // False if the gaps between tiles have used the budget up, so that another tile had better go first.
  virtual bool has_place_for(Index /*bytes*/) { return true; }
  virtual void clear(std::byte* data, Index bytes) = 0;
  // Between the tile's memory and its page. Answer with TileStore::moved.
  virtual void read(StoredTile& tile) = 0;
  virtual void write(StoredTile& tile) = 0;

 protected:
  ~StorePort() = default;
};

}  // namespace tileyard
