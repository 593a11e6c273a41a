// The memory of one member that others may reach: its allocations, and its tiles of the step's arrays.
#pragma once

#include "agent/team/ground.h"
#include "agent/team/packet.h"

namespace tileyard {

// Any thread may call. Places are offsets in the agent's segment. What is deallocated stays with the step
// until it needs a new chunk, so that a dangling pointer seldom reaches another job's memory.
class GlobalMemory {
 public:
  // What a step takes besides its declared memory and its directory.
  static constexpr Index kChunkBytes = Index{256} << 10;

  struct Region {
    Index offset;
    Index bytes;
    bool writable;
    bool allocated;  // otherwise a tile
  };

  explicit GlobalMemory(const TeamGround& ground) : ground_(ground) {}
  GlobalMemory(const GlobalMemory&) = delete;
  GlobalMemory& operator=(const GlobalMemory&) = delete;
  ~GlobalMemory() { clear(); }

  // Nothing if the budget is spent.
  std::optional<Region> allocate(Index bytes);
  // False unless an allocation starts there.
  bool deallocate(Index offset);
  Region add_tile(const std::byte* data, Index bytes, bool writable);
  // The region that holds all of the range.
  std::optional<Region> find(const void* data, Index bytes) const;
  // Without its owner.
  ty_pointer pointer_to(const Region& region) const;

  // Carries out a packet of requests, and appends what they ask for. False at one that is out of bounds.
  bool serve(std::span<const std::byte> requests, std::vector<std::byte>& answers);
  // Frees everything, so no member may be using it.
  void clear();

 private:
  struct Chunk {
    Index bytes;
    Index used = 0;
  };

  const Region* region_round(std::uint64_t offset, std::uint64_t bytes) const;
  std::byte* take_chunk(Index bytes);
  void free_unused_chunks();

  const TeamGround& ground_;
  mutable std::mutex mutex_;
  absl::btree_map<Index, Region> regions_;
  absl::btree_map<Index, Chunk> chunks_;
  FreeRanges free_;
};

}  // namespace tileyard
