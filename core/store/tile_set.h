// One agent's tiles of one array, and where each of them is.
#pragma once

#include <boost/intrusive/list_hook.hpp>

#include "core/layout/own_tiles.h"

namespace tileyard {

class Claim;
class TileSet;
class TileStore;

// Only the store changes it. Others may read `data` and `bytes` while the tile is pinned or held.
struct StoredTile
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  // Where the contents are. A tile with no place is all zeros, and one with both is the same in both.
  static constexpr Index kNoPage = -1;
  bool in_memory() const { return data != nullptr; }
  bool on_disk() const { return page != kNoPage; }

  enum class Traffic : std::uint8_t { none, queued, reading, writing };

  std::byte* data = nullptr;
  Index page = kNoPage;
  Index bytes = 0;  // with the alignment; 0 for a slot that has no tile
  TileSet* set = nullptr;
  Index last_use = 0;
  std::uint32_t checksum = 0;  // of the page; the disk's to set
  std::int32_t pins = 0;
  Traffic traffic = Traffic::none;
  bool blank = false;  // while it is queued: it is about to be overwritten
};

class TileSet {
 public:
  // With no place for any tile. TileStore::create makes the sets that can have one.
  TileSet(const Layout& layout, AgentId self) : layout_(layout), own_(layout, self), tiles_(own_.slots()) {
    for_each([&](Index i, Index j) {
      at(i, j).set = this;
      bytes_ += at(i, j).bytes = layout.packed() ? kTileAlignment : layout.tile_bytes(i, j);
    });
  }
  TileSet(const TileSet&) = delete;
  TileSet& operator=(const TileSet&) = delete;

  const Layout& layout() const { return layout_; }
  const OwnTiles& own() const { return own_; }
  bool holds(Index i, Index j) const { return layout_.stores(i, j) && own_.holds(i, j); }
  StoredTile& at(Index i, Index j) { return tiles_[own_.slot_of(i, j)]; }
  StoredTile& in_slot(Index slot) { return tiles_[slot]; }
  // Calls visit(i, j), column by column.
  template <class Visit>
  void for_each(const Visit& visit) const {
    own_.for_each(layout_, visit);
  }
  TileStore& store() const { return *store_; }

 private:
  friend class TileStore;

  const Layout layout_;
  const OwnTiles own_;
  std::vector<StoredTile> tiles_;
  TileStore* store_ = nullptr;
  Claim* claim_ = nullptr;  // whose room it was made in, and lies in
  Index bytes_ = 0;
  Index paged_out_ = 0;  // tiles that are only on disk
  Index moving_ = 0;     // tiles with traffic
  std::int32_t holds_ = 0;
  bool damaged_ = false;
  bool dropped_ = false;
};

}  // namespace tileyard
