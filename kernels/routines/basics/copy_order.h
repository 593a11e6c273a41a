// The order of the tasks that fill each tile of a target from several tiles of a source.
#pragma once

#include <tileyard/flow.h>

#include <functional>
#include <vector>

namespace tileyard {

// For a job that fits, it is the order in which they are added. But many targets may each need much of the
// source, so a job that pages keeps as many targets in memory as it can, and goes through their sources once.
class CopyOrder {
 public:
  struct Pair {
    Index target_row, target_col, source_row, source_col;
  };

  // `target_bytes` is what one target keeps in memory. `copy` adds the task for a pair.
  CopyOrder(Flow& flow, Index target_bytes, std::function<void(const Pair&)> copy);

  // The pairs of one target come together. Those with the same source keep their order.
  void add(const Pair& pair);
  // Call it after the last.
  void flush();

 private:
  const Index most_targets_;
  const std::function<void(const Pair&)> copy_;
  std::vector<Pair> pairs_;
  Index targets_ = 0;
};

// That of the largest tile.
inline Index tile_bytes_of(const Array& a) {
  return std::min(a.rows(), a.tile_height()) * std::min(a.cols(), a.tile_width()) * size_of(a.type());
}

}  // namespace tileyard
