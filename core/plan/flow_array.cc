#include "core/plan/flow_array.h"

namespace tileyard {

FlowArray::FlowArray(ArrayId id, const Layout& layout, std::string_view label)
    : ty_array(layout.info()), id_(id), layout_(layout), row_part_(tile_rows), col_part_(tile_cols) {
  const auto high = [](auto number, std::uint64_t odd) {
    return static_cast<std::uint64_t>(number) * odd << 32;
  };
  for (Index i = 0; i < tile_rows; ++i)
    row_part_[i] = high(id, 0xc2b2ae3dU) + high(i, 0x9e3779b1U) + index_of(layout.owner(i, 0));
  for (Index j = 0; j < tile_cols && tile_rows > 0; ++j)
    col_part_[j] = high(j, 0x85ebca77U) + (index_of(layout.owner(0, j)) - index_of(layout.owner(0, 0)));
  relabel(layout.structure(), dimensions, label);
}

FlowArray& FlowArray::add_view(Index row, Index col, const Layout& layout, std::string_view label) {
  const std::array key{row, col, layout.rows(), layout.cols()};
  for (auto [known, end] = views_.equal_range(key); known != end; ++known) {
    FlowArray& spare = *known->second;
    if (spare.references > 0) continue;
    spare.references = 1;
    spare.relabel(layout.structure(), layout.info().dimensions, label);
    return spare;
  }
  FlowArray& fresh = *views_.emplace(key, std::make_unique<FlowArray>(id_, layout, label))->second;
  fresh.view_ = {this, row, col};
  return fresh;
}

void FlowArray::relabel(Structure new_structure, std::int32_t new_dimensions, std::string_view label) {
  structure = static_cast<std::int32_t>(new_structure);
  dimensions = new_dimensions;
  auto known = std::ranges::find_if(descriptions_, [&](const Description& d) {
    return d.info.structure == structure && d.info.dimensions == dimensions && d.name == label;
  });
  if (known == descriptions_.end()) {
    known = descriptions_.insert(known, {*this, std::string(label)});
    known->info.name = known->name.c_str();
  }
  name = known->info.name;
  description_ = &known->info;
}

}  // namespace tileyard
