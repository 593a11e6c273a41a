// What one planner knows of an array: the state of its own tiles, and of those others that it has a part in.
#pragma once

#include <absl/container/btree_map.h>
#include <tileyard/loop.h>

#include "core/plan/records.h"
#include "core/store/tile_set.h"

namespace tileyard {

// The records of one tile.
struct Versions {
  Version* oldest = nullptr;  // the only one that notices can be about
  Version* newest = nullptr;
};

struct TileState : Versions {
  std::uint64_t writes = 0;   // expanded so far
  std::byte* data = nullptr;  // unless the job pages, and so pins its tiles one by one
};

// Its memory follows the agent's share of the tiles, and the sides of the array.
class PlannedArray : public FlowArray {
 public:
  PlannedArray(ArrayId id, const Layout& layout, std::string_view label, std::shared_ptr<TileSet> tiles);

  // Notices and files name a tile by this number.
  std::uint32_t tile_at(Index i, Index j) const { return static_cast<std::uint32_t>(i + j * tile_rows); }
  Index row_of(std::uint32_t tile) const { return tile % static_cast<std::uint32_t>(tile_rows); }
  Index col_of(std::uint32_t tile) const { return tile / static_cast<std::uint32_t>(tile_rows); }

  // As in OwnTiles.
  bool holds_row(Index i) const { return slots_.holds_row(i); }
  bool holds_col(Index j) const { return slots_.holds_col(j); }
  bool holds(Index i, Index j) const { return slots_.holds(i, j); }
  TileState& own(Index i, Index j) { return own_[slots_.slot_of(i, j)]; }
  const TileState& own(Index i, Index j) const { return own_[slots_.slot_of(i, j)]; }
  template <class Visit>
  void for_each_own(const Visit& visit) const {
    slots_.for_each(layout(), visit);
  }
  const std::shared_ptr<TileSet>& tiles() const { return tiles_; }
  StoredTile& stored(const TileState& state) const { return tiles_->in_slot(&state - own_.data()); }

  // Other agents' tiles. A result lasts until the next of these calls that adds or forgets.
  bool has_copies() const { return copied_tiles_ > 0; }
  Versions* find_copies(Index i, Index j) {
    if (!has_copies()) return nullptr;
    const auto found = copies_[j].find(static_cast<std::int32_t>(i));
    return found != copies_[j].end() ? &found->second : nullptr;
  }
  Versions& add_copies(Index i, Index j);
  void forget_copies(Index i, Index j);
  // Calls visit(i, j, versions), which must change nothing.
  template <class Visit>
  void for_each_copied(Span rows, Span cols, const Visit& visit) const {
    for (Index j = cols.begin; j < cols.end && has_copies(); ++j) {
      const auto& column = copies_[j];
      if (column.empty()) continue;
      for (auto next = column.lower_bound(static_cast<std::int32_t>(rows.begin));
           next != column.end() && next->first < rows.end; ++next)
        visit(next->first, j, next->second);
    }
  }

  Index bytes = 0;        // that it counts for, if the job has created it
  Index versions = 0;     // records that exist
  bool changed = false;   // by a call so far, on any agent
  bool borrowed = false;  // its tiles were there before the job
  bool kept = false;      // its tiles stay until the planner goes
  bool dropped = false;   // no later call names it

 private:
  const std::shared_ptr<TileSet> tiles_;
  const OwnTiles slots_;  // a copy, which is nearer
  std::vector<TileState> own_;
  std::vector<absl::btree_map<std::int32_t, Versions>> copies_;  // by column and row
  Index copied_tiles_ = 0;
};

}  // namespace tileyard
