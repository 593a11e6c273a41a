#include "core/plan/planned_array.h"

namespace tileyard {

PlannedArray::PlannedArray(ArrayId id, const Layout& layout, std::string_view label, AgentId self)
    : FlowArray(id, layout, label), row_slots_(tile_rows, -1), col_slots_(tile_cols, -1) {
  if (tile_rows == 0 || tile_cols == 0) return;
  const std::int32_t grid_row = index_of(self) % grid_rows;
  for (Index i = 0; i < tile_rows; ++i) {
    if (!layout.replicated() && index_of(owner(i, 0)) != grid_row) continue;
    row_slots_[i] = static_cast<std::int32_t>(own_rows_.size());
    own_rows_.push_back(i);
  }
  for (Index j = 0; j < tile_cols; ++j) {
    if (!layout.replicated() && index_of(owner(0, j)) != index_of(self) - grid_row) continue;
    col_slots_[j] = static_cast<std::int32_t>(own_cols_.size() * own_rows_.size());
    own_cols_.push_back(j);
  }
  own_.resize(own_rows_.size() * own_cols_.size());
}

std::vector<std::byte*> PlannedArray::tile_data() const {
  std::vector<std::byte*> data(tile_rows * tile_cols);
  for_each_own([&](Index i, Index j) { data[tile_at(i, j)] = own(i, j).data; });
  return data;
}

Versions& PlannedArray::add_copies(Index i, Index j) {
  if (copies_.empty()) copies_.resize(tile_cols);
  const auto [found, fresh] = copies_[j].try_emplace(static_cast<std::int32_t>(i));
  copied_tiles_ += fresh ? 1 : 0;
  return found->second;
}

void PlannedArray::forget_copies(Index i, Index j) {
  copies_[j].erase(static_cast<std::int32_t>(i));
  --copied_tiles_;
}

}  // namespace tileyard
