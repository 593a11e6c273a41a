// Room in which one thread keeps the packed forms of tiles that it is given again and again.
#pragma once

#include <tileyard/types.h>

#include <unordered_map>

#include "kernels/tile/blas/huge_buffer.h"

namespace tileyard::blas {

// A ring, in which the oldest are overwritten. Filling it costs cache misses, so a tile gets a place only
// when it comes back soon enough to have been found there.
class PackedTiles {
 public:
  static constexpr Index kCapacity = 3 * HugeBuffer::kPage;
  // A tile of at most so many elements gets a place at once.
  static constexpr Index kSmall = Index{96} * 96;
  // Larger tiles than this all take the start of the ring, so that the rest of it needs no memory.
  static constexpr Index kLarge = Index{256} * 256;

  struct Place {
    double* data = nullptr;  // 64-byte aligned, or null if the tile is not worth keeping
    bool filled = false;     // otherwise the caller must fill it
  };

  // `key` stands for these `size` elements alone. The place lasts until the next call.
  Place find(std::uint64_t key, Index size);

 private:
  struct Entry {
    Index seen;                    // `missed_` at its last use
    Index place = -kCapacity - 1;  // `end_` when it was placed; at first, as if overwritten
  };

  std::unordered_map<std::uint64_t, Entry> entries_;
  Index missed_ = 0;  // elements of all tiles that were not found
  Index end_ = 0;     // elements that the ring has moved on by
  HugeBuffer ring_{kCapacity};
};

}  // namespace tileyard::blas
