// Which tiles of an array one agent holds, and a dense numbering of them.
#pragma once

#include "core/layout/layout.h"

namespace tileyard {

// An immutable value, whose memory follows the sides of the array. A triangle leaves some slots unused.
class OwnTiles {
 public:
  OwnTiles(const Layout& layout, AgentId self);

  // The agent holds the stored tiles that lie in such a row and such a column.
  bool holds_row(Index i) const { return row_slots_[i] >= 0; }
  bool holds_col(Index j) const { return col_slots_[j] >= 0; }
  bool holds(Index i, Index j) const { return (row_slots_[i] | col_slots_[j]) >= 0; }
  Index slot_of(Index i, Index j) const { return row_slots_[i] + col_slots_[j]; }
  std::size_t slots() const { return rows_.size() * cols_.size(); }

  // Calls visit(i, j), column by column.
  template <class Visit>
  void for_each(const Layout& layout, const Visit& visit) const {
    for (const Index j : cols_) {
      for (const Index i : rows_) {
        if (layout.stores(i, j)) visit(i, j);
      }
    }
  }

 private:
  std::vector<Index> rows_, cols_;
  std::vector<std::int32_t> row_slots_, col_slots_;  // or -1
};

}  // namespace tileyard
