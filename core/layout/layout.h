// How an array is cut into tiles, and which agent owns each.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/types.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tileyard {

enum class AgentId : std::int32_t {};
// The owner of a replicated tile, and the place of a task that writes one.
inline constexpr AgentId kEveryAgent{-1};
constexpr std::int32_t index_of(AgentId agent) { return static_cast<std::int32_t>(agent); }

inline constexpr Index kTileAlignment = 64;
constexpr Index aligned_for_tiles(Index bytes) {
  return (bytes + kTileAlignment - 1) / kTileAlignment * kTileAlignment;
}
// Every agent keeps a few words for each tile of an array, stored or not.
inline constexpr Index kMaxTiles = Index{1} << 24;
// BLAS counts in 32 bits.
inline constexpr Index kMaxTileElements = (Index{1} << 31) - 1;

// Depends on the shape alone, so that results do not depend on the cluster.
Index default_tile_size(Index rows, Index cols);

// An immutable value.
class Layout {
 public:
  // Fills in the defaults of `request` for a cluster of `agents`, and checks it. An array too large for any
  // cluster gives kResourceExhausted with its size. Resolving a layout's own info() gives an equal layout.
  static absl::StatusOr<Layout> resolve(const ty_array& request, std::int32_t agents);

  // Its `name` is null.
  const ty_array& info() const { return info_; }
  Index rows() const { return info_.rows; }
  Index cols() const { return info_.cols; }
  Index tile_rows() const { return info_.tile_rows; }
  Index tile_cols() const { return info_.tile_cols; }
  ElementType type() const { return static_cast<ElementType>(info_.type); }
  Structure structure() const { return static_cast<Structure>(info_.structure); }
  // Whether each tile has a length of its own.
  bool packed() const { return info_.type == TY_PACKED; }
  bool replicated() const { return info_.distribution == TY_REPLICATED; }

  Index height(Index i) const { return std::min(info_.tile_height, rows() - i * info_.tile_height); }
  Index width(Index j) const { return std::min(info_.tile_width, cols() - j * info_.tile_width); }
  // What tile (i, j) takes in a partition, alignment included. For a packed tile that is a guess, and the
  // second is the most.
  Index tile_bytes(Index i, Index j) const {
    const Index bytes = height(i) * width(j) * size_of(type());
    return aligned_for_tiles(packed() ? bytes / kUsualCompression + 1 : bytes);
  }
  Index longest_packed(Index i, Index j) const {
    return aligned_for_tiles(height(i) * width(j) * size_of(type())) + 4096;
  }
  // Whether a tile of the grid lies in the stored triangle.
  bool stores(Index i, Index j) const {
    return structure() == Structure::full || (structure() == Structure::upper ? i <= j : i >= j);
  }

  AgentId owner(Index i, Index j) const {
    if (replicated()) return kEveryAgent;
    const Index grid_row =
        info_.distribution == TY_BLOCKS ? i * info_.grid_rows / tile_rows() : i % info_.grid_rows;
    return static_cast<AgentId>(grid_row + j % info_.grid_cols * info_.grid_rows);
  }
  bool holds(AgentId agent, Index i, Index j) const {
    return stores(i, j) && (replicated() || owner(i, j) == agent);
  }

  // Calls visit(i, j) for each stored tile, column by column.
  template <class Visit>
  void for_each_tile(const Visit& visit) const {
    for (Index j = 0; j < tile_cols() && tile_rows() > 0; ++j) {
      for (Index i = 0; i < tile_rows(); ++i) {
        if (stores(i, j)) visit(i, j);
      }
    }
  }

  // The bytes that each of `agents` holds.
  std::vector<Index> bytes_by_agent(std::int32_t agents) const;

 private:
  static constexpr Index kUsualCompression = 64;

  explicit Layout(const ty_array& info) : info_(info) {}

  ty_array info_;
};

}  // namespace tileyard
