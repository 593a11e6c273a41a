#include "core/plan/planned_array.h"

namespace tileyard {

PlannedArray::PlannedArray(ArrayId id, const Layout& layout, std::string_view label,
                           std::shared_ptr<TileSet> tiles)
    : FlowArray(id, layout, label), tiles_(std::move(tiles)), slots_(tiles_->own()), own_(slots_.slots()) {}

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
