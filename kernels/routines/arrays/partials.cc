#include "kernels/routines/arrays/partials.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/tile/elementwise/handles.h"

namespace tileyard {
namespace {

// A lane stays with one agent if the number of agents divides that of the lanes.
Index count_lanes(const Array& a, double lane_bytes) {
  constexpr double kAlwaysAffordable = 0x1p20;
  const double budget =
      std::max(kAlwaysAffordable, static_cast<double>(a.rows() * a.cols() * size_of(a.type())) / 8);
  Index count = 2;
  for (const Index more : {4, 12, 24, 48, 240, 960, 3840}) {
    if (static_cast<double>(more) * lane_bytes <= budget) count = more;
  }
  return std::clamp<Index>(a.tile_rows() * a.tile_cols(), 1, count);
}

}  // namespace

Partials::Partials(Flow& flow, const Array& a, Index rows, Index cols, ElementType type)
    : tile_cols_(a.tile_cols()),
      tiles_(a.tile_rows() * a.tile_cols()),
      in_blocks_(a.distribution() == Distribution::blocks),
      count_(count_lanes(
          a, static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(size_of(type)))),
      lanes_(flow.create({.rows = count_ * rows,
                          .cols = cols,
                          .type = type,
                          .tile_height = rows,
                          .tile_width = cols,
                          .distribution = in_blocks_ ? Distribution::blocks : Distribution::row_cyclic,
                          .name = "a partial result"})) {}

void Partials::combine(Flow& flow, const Kernel& kernel) const {
  if (tiles_ == 0) flow.call(tile::laset, lanes_(0, 0));
  for (Index gap = 1; gap < count_; gap *= 2) {
    for (Index lane = 0; lane + gap < count_; lane += 2 * gap)
      flow.call(kernel, lanes_(lane + gap, 0), lanes_(lane, 0));
  }
}

Array Partials::result(Flow& flow, std::int32_t dimensions) const {
  return copy_as(
      flow, lanes_,
      {.rows = lanes_.tile_height(), .cols = lanes_.cols(), .type = lanes_.type(), .dimensions = dimensions});
}

}  // namespace tileyard
