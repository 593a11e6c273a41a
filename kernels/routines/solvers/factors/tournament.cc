#include "kernels/routines/solvers/factors/tournament.h"

namespace tileyard {
namespace {

Index contests_of(Index tiles) { return (tiles + Tournament::kEntrants - 1) / Tournament::kEntrants; }

}  // namespace

Tournament::Tournament(Flow& flow, Array a) : flow_(flow), a_(std::move(a)) {
  Index contests = 0;
  for (Index tiles = a_.tile_rows(); tiles > 1; tiles = contests_of(tiles)) contests += contests_of(tiles);
  const Index width = a_.width(0);
  ArraySpec spec{.rows = contests * width,
                 .cols = width,
                 .type = a_.type(),
                 .tile_height = width,
                 .distribution = Distribution::row_cyclic,
                 .name = std::string(a_.name())};
  winners_ = flow.create(spec);
  spec.cols = 1;
  spec.type = ElementType::int64;
  origins_ = flow.create(spec);
}

ty_tile_range Tournament::play(Index k, ty_tile_range pivots, ZeroPivot zero, Index priority) {
  const CallOptions options{.priority = priority};
  Span field{k, a_.tile_rows()};
  Index next = 0;
  for (bool first = true; field.end - field.begin > kEntrants; first = false) {
    const Index round = next;
    for (Index i = field.begin; i < field.end; i += kEntrants, ++next) {
      const Span entrants{i, std::min(i + kEntrants, field.end)};
      flow_.call(options, tile::pick_pivots, first ? a_(entrants, k) : winners_(entrants, 0),
                 origins_(first ? Span{0, 0} : entrants, 0), winners_(next, 0), origins_(next, 0),
                 a_.width(k));
    }
    field = {round, next};
  }
  flow_.call(options, tile::play_off, winners_(field, 0), origins_(field, 0), winners_(next, 0), pivots,
             zero);
  return winners_(next, 0);
}

}  // namespace tileyard
