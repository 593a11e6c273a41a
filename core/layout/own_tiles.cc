#include "core/layout/own_tiles.h"

namespace tileyard {

OwnTiles::OwnTiles(const Layout& layout, AgentId self)
    : row_slots_(layout.tile_rows(), -1), col_slots_(layout.tile_cols(), -1) {
  if (layout.tile_rows() == 0 || layout.tile_cols() == 0) return;
  const std::int32_t grid_row = index_of(self) % layout.info().grid_rows;
  for (Index i = 0; i < layout.tile_rows(); ++i) {
    if (!layout.replicated() && index_of(layout.owner(i, 0)) != grid_row) continue;
    row_slots_[i] = static_cast<std::int32_t>(rows_.size());
    rows_.push_back(i);
  }
  for (Index j = 0; j < layout.tile_cols(); ++j) {
    if (!layout.replicated() && index_of(layout.owner(0, j)) != index_of(self) - grid_row) continue;
    col_slots_[j] = static_cast<std::int32_t>(cols_.size() * rows_.size());
    cols_.push_back(j);
  }
}

}  // namespace tileyard
