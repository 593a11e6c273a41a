// Partial results into which the tiles of an array are folded, and from which one result is then combined.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

inline constinit const Kernel add_sums("add_sums");

// There are enough to keep the cores busy, and few enough to take little memory. Their number, and so the
// order of every operation, depends on the array's layout alone. It belongs to the routine.
class Partials {
 public:
  // Each is a tile of `rows` x `cols`, both positive. `a` is full.
  Partials(Flow& flow, const Array& a, Index rows, Index cols, ElementType type);

  // Calls visit(i, j, lane, first) for each tile of the array. `first` says that the lane's tile is
  // unwritten.
  template <class Visit>
  void for_each_tile(const Visit& visit) const {
    for (Index k = 0; k < tiles_; ++k) {
      const Index lane = in_blocks_ ? k * count_ / tiles_ : k % count_;
      const bool first = in_blocks_ ? k == 0 || (k - 1) * count_ / tiles_ != lane : k < count_;
      visit(k / tile_cols_, k % tile_cols_, lane, first);
    }
  }

  // Tile (lane, 0) is the lane's. In the end, tile (0, 0) holds the result.
  const Array& lanes() const { return lanes_; }

  // Calls kernel(from, into) in a tree. If the array has no tiles, the result is zeros.
  void combine(Flow& flow, const Kernel& kernel) const;
  // The result as an array of its own, with 1 or 2 dimensions.
  Array result(Flow& flow, std::int32_t dimensions) const;

 private:
  Index tile_cols_;
  Index tiles_;
  bool in_blocks_;
  Index count_;
  Array lanes_;
};

}  // namespace tileyard
