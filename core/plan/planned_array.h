// What one planner knows of an array: the state of its own tiles, and of those others that it has a part in.
#pragma once

#include <absl/container/btree_map.h>
#include <tileyard/loop.h>

#include "core/plan/records.h"

namespace tileyard {

// The records of one tile.
struct Versions {
  Version* oldest = nullptr;  // the only one that notices can be about
  Version* newest = nullptr;
};

struct TileState : Versions {
  std::uint64_t writes = 0;  // expanded so far
  std::byte* data = nullptr;
};

// Its memory follows the agent's share of the tiles, and the sides of the array.
class PlannedArray : public FlowArray {
 public:
  PlannedArray(ArrayId id, const Layout& layout, std::string_view label, AgentId self);

  // Notices and files name a tile by this number.
  std::uint32_t tile_at(Index i, Index j) const { return static_cast<std::uint32_t>(i + j * tile_rows); }
  Index row_of(std::uint32_t tile) const { return tile % static_cast<std::uint32_t>(tile_rows); }
  Index col_of(std::uint32_t tile) const { return tile / static_cast<std::uint32_t>(tile_rows); }

  // This agent holds the stored tiles that lie in such a row and such a column.
  bool holds_row(Index i) const { return row_slots_[i] >= 0; }
  bool holds_col(Index j) const { return col_slots_[j] >= 0; }
  bool holds(Index i, Index j) const { return (row_slots_[i] | col_slots_[j]) >= 0; }
  TileState& own(Index i, Index j) { return own_[row_slots_[i] + col_slots_[j]]; }
  const TileState& own(Index i, Index j) const { return own_[row_slots_[i] + col_slots_[j]]; }
  // Calls visit(i, j), column by column.
  template <class Visit>
  void for_each_own(const Visit& visit) const {
    for (const Index j : own_cols_) {
      for (const Index i : own_rows_) {
        if (layout().stores(i, j)) visit(i, j);
      }
    }
  }
  // In the order of tile_at, with null for the tiles of other agents.
  std::vector<std::byte*> tile_data() const;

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

  Index bytes = 0;        // that the planner allocated for it
  Index versions = 0;     // records that exist
  bool changed = false;   // by a call so far, on any agent
  bool borrowed = false;  // its tiles are not the planner's to free
  bool kept = false;      // its tiles stay until the planner goes, or someone takes them
  bool dropped = false;   // no later call names it

 private:
  std::vector<Index> own_rows_, own_cols_;
  std::vector<std::int32_t> row_slots_, col_slots_;  // whose sum is a place in `own_`; or -1
  std::vector<TileState> own_;
  std::vector<absl::btree_map<std::int32_t, Versions>> copies_;  // by column and row
  Index copied_tiles_ = 0;
};

}  // namespace tileyard
