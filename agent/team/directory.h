// Where each member keeps its tiles of a step's arrays.
#pragma once

#include "agent/team/global_memory.h"

namespace tileyard {

// Each member lists its own tiles in its global memory, in an order that all can work out, and others read
// the list when they first need it. It belongs to the member's thread.
class Directory {
 public:
  struct Entry {
    std::uint64_t offset, address, key;
  };

  // `arrays` must outlive it.
  Directory(std::span<const StepArray> arrays, int size);

  Index entries(int rank) const { return counts_[rank]; }
  // Adds this member's tiles to its memory, and lists them.
  void fill(GlobalMemory& memory, Entry* list) const;

  struct Place {
    Index entry;  // in the list of `rank`
    Index bytes;
  };
  // Throws Error unless the step names the array for that use, and member `rank` holds the tile.
  Place place_of(const ty_array* array, bool written, Index i, Index j, int rank) const;

 private:
  struct Numbering {
    std::vector<Index> first;          // by rank: its first entry for this array
    std::vector<std::int32_t> within;  // by tile: how many of its holder's come before it
  };

  std::span<const StepArray> arrays_;
  std::vector<Numbering> numberings_;
  std::vector<Index> counts_;
};

}  // namespace tileyard
