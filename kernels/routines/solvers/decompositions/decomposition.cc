#include "kernels/routines/solvers/decompositions/decomposition.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

Index multiple_above(Index size, Index step) { return (size + step - 1) / step * step; }

// A wider band makes better products in the first stage, and costs more in the second. Each panel is also a
// round of waiting, so a large matrix gets a wider one. It is a multiple of 4.
Index band_width(Index order, Index tile) {
  const Index usual = order > 16384 ? 128 : order > 1024 ? 64 : 32;
  Index width = 4;
  while (2 * width <= usual && tile % (2 * width) == 0 && 4 * width <= tile) width *= 2;
  return width;
}

// Of the vectors, whose tile columns are dealt to the agents.
Index strip_width(Index count, Index tile) {
  constexpr Index kWidest = 384, kStep = 24, kFewestStrips = 4;
  if (tile < 128) return tile;
  const Index strips = multiple_above((count + kWidest - 1) / kWidest, kFewestStrips);
  return multiple_above(std::max<Index>((count + strips - 1) / std::max<Index>(strips, 1), 1), kStep);
}

}  // namespace

// Half of each diagonal tile is wasted in several steps, so a matrix for one node gets small tiles.
ArraySpec spec_to_decompose(Index rows, Index cols, ElementType type, Index tile, bool hermitian,
                            std::string_view name) {
  tile = std::min({tile, cols <= 16384 ? Index{384} : Index{1024}, std::max<Index>(rows, 1)});
  const Index step = tile >= 256 ? (cols > 16384 ? 128 : 64) : tile >= 64 ? 32 : 4;
  tile = std::max((tile + step / 2) / step, Index{1}) * step;
  return {.rows = rows,
          .cols = cols,
          .type = type,
          .tile_height = tile,
          .tile_width = tile,
          .structure = hermitian ? Structure::lower : Structure::full,
          .name = std::string(name)};
}

Decomposition::Decomposition(Flow& flow, Array work, bool with_vectors)
    : flow_(flow),
      type_(work.type()),
      rows_(work.rows()),
      tile_(work.tile_height()),
      exponent_(exponent_to_remove(flow, work)) {
  const bool hermitian = work.structure() != Structure::full;
  const Index n = work.cols(), width = band_width(n, tile_);
  scale_columns(flow, {}, Scale::divide, work, exponent_);
  band_.emplace(flow, work, n, width, !hermitian);
  if (with_vectors) right_.panels.emplace(flow, work, n, std::max<Index>(n - width, 0));
  if (with_vectors && !hermitian) left_.panels.emplace(flow, work, rows_, n);
  const auto kept = [](Side& side) { return side.panels ? &*side.panels : nullptr; };
  if (hermitian)
    reduce_hermitian(flow, work, *band_, kept(right_));
  else
    reduce_general(flow, work, *band_, kept(left_), kept(right_));
  work = {};
  for (Side* side : {&left_, &right_}) {
    if (side->panels) side->sweeps = SweepReflectors(flow, band_->shape(), type_, tile_);
  }
  tree_.emplace(flow, band_->chase(right_.sweeps, left_.sweeps, tile_), !hermitian);
  if (hermitian) band_.reset();
}

Choice Decomposition::within(double low, double high) const {
  mark_counts_as_estimate(flow_);
  const auto [first, end] = tree_->count_up_to(std::ldexp(low, -exponent_), std::ldexp(high, -exponent_));
  return {first, end - first};
}

void Decomposition::choose(const Choice& choice) {
  Choice scaled = choice;
  scaled.centre = std::ldexp(choice.centre, -exponent_);
  chosen_ = tree_->choose(scaled, strip_width(choice.count, tile_));
}

Array Decomposition::values() const {
  Array values = copy_as(flow_, chosen_.values, chosen_.values.spec());
  scale_columns(flow_, {}, Scale::multiply, values, exponent_);
  return values;
}

Array Decomposition::vectors_of(Side& side, bool left, Index more) {
  Array z = tree_->vectors(chosen_, real_type(type_), left);
  ArraySpec spec = z.spec();
  spec.type = type_;
  z = conform(flow_, z, spec);
  if (z.cols() == 0) return z;
  if (!left && band_) band_->turn_first_row(z);
  side.sweeps.multiply(flow_, z);
  if (left && (rows_ > z.rows() || more > 0)) {
    spec.rows = rows_;
    spec.cols += more;
    z = padded_with_identity(flow_, z, spec);
  }
  std::exchange(side.panels, std::nullopt)->multiply(z);
  return z;
}

}  // namespace tileyard
