#include "kernels/routines/solvers/decompositions/panel_qr.h"

#include <cmath>

#include "kernels/tile/solvers/bands/handles.h"

namespace tileyard {
namespace {

constexpr Index kPanelPriority = 2;
constexpr Index kFewestInAGroup = 16;

Index group_size(Index tiles) {
  return std::max(kFewestInAGroup, static_cast<Index>(std::ceil(std::sqrt(tiles))));
}

}  // namespace

PanelQr::PanelQr(Flow& flow, Array a, Index width, bool adjoint)
    : flow_(flow), a_(std::move(a)), adjoint_(adjoint) {
  ArraySpec spec{.rows = adjoint ? a_.cols() : a_.rows(),
                 .cols = width,
                 .type = a_.type(),
                 .tile_height = a_.tile_height(),
                 .tile_width = width,
                 .distribution = Distribution::row_cyclic};
  v_ = flow.create(spec);
  const auto squares = [&](Index count) {
    spec.rows = count * width;
    spec.tile_height = width;
    return flow.create(spec);
  };
  leaves_ = squares(v_.tile_rows());
  nodes_ = squares(group_size(v_.tile_rows()));
  spec.distribution = Distribution::single;
  small_ = squares(3);
}

void PanelQr::factor(Index first, Index line, Index count) {
  const Index size = a_.tile_height(), top = first / size, end = v_.tile_rows(), each = group_size(end);
  const Index groups = (end - top + each - 1) / each;
  const CallOptions urgent{.priority = kPanelPriority};
  const RunningTiles tile = adjoint_ ? a_(line / size, kI) : a_(kI, line / size);
  const ty_tile_range lu = small_(2, 0);
  const auto members = [&](Index g) { return Span{top + g * each, std::min(top + (g + 1) * each, end)}; };
  const auto parent = [&](Index g) { return nodes_(Span{g, groups > 1 ? g + 1 : g}, 0); };

  flow_.call_each({.i = {top, end}, .priority = kPanelPriority, .place = tile}, tile::panel_leaf, tile,
                  v_(kI, 0), leaves_(kI, 0), first, line, count, adjoint_);
  for (Index g = 0; g < groups; ++g)
    flow_.call(urgent, tile::panel_node, leaves_(members(g), 0), groups > 1 ? nodes_(g, 0) : r(), count);
  if (groups > 1) flow_.call(urgent, tile::panel_node, nodes_(Span{0, groups}, 0), r(), count);
  flow_.call(urgent, tile::panel_head, v_(top, 0), leaves_(top, 0), parent(0), r(), lu, t(), first, count);
  for (Index g = 0; g < groups; ++g) {
    flow_.call_each({.i = members(g), .priority = kPanelPriority}, tile::panel_vectors, leaves_(kI, 0),
                    parent(g), lu, v_(kI, 0), first, count);
  }
}

}  // namespace tileyard
