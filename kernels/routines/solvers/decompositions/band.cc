#include "kernels/routines/solvers/decompositions/band.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/tile/blas/reflector_sweeps.h"
#include "kernels/tile/solvers/bands/handles.h"

namespace tileyard {

SweepReflectors::SweepReflectors(Flow& flow, const BandShape& shape, ElementType type, Index tile)
    : shape_(shape), size_(tile) {
  for (Index batch = 0; batch * size_ < shape.sweeps(); ++batch) {
    batches_.push_back(flow.create({.rows = (shape.tasks() - first_task(batch)) * shape.width,
                                    .cols = size_ * shape.group,
                                    .type = type,
                                    .tile_height = shape.width,
                                    .tile_width = shape.chunk()}));
  }
}

RunningTiles SweepReflectors::tile_for(Index sweep, const Array& any) const {
  if (batches_.empty()) return any(Span{0, 0}, 0);
  const Index batch = sweep / size_;
  return batches_[batch](kI - first_task(batch), sweep % size_ / shape_.width);
}

// The last sweeps come first, and the steps of each batch from the top down.
void SweepReflectors::multiply(Flow& flow, const Array& z) {
  const blas::Sweeps stretch{shape_.width, size_, 2 * size_ / shape_.width};
  const Index rows = (shape_.order + size_ - 1) / size_;
  for (; !batches_.empty(); batches_.pop_back()) {
    const Array& kept = batches_.back();
    const Index batch = std::ssize(batches_) - 1, sweep = batch * size_, stretches = (rows - batch + 1) / 2;
    const Array quads = flow.create({.rows = stretches * stretch.size(),
                                     .cols = 1,
                                     .type = kept.type(),
                                     .tile_height = stretch.size(),
                                     .tile_width = 1});
    const auto task_of = [&](Index slot) {
      return std::min(slot / shape_.group - first_task(batch), kept.tile_rows() - 1);
    };
    for (Index k = 0; k < stretches; ++k) {
      const Index step = k * stretch.steps;
      const Span tasks{task_of(shape_.slot(sweep, step)),
                       task_of(shape_.slot(sweep + size_ - 1, step + stretch.steps - 1)) + 1};
      flow.call({.priority = 1}, tile::pack_sweeps, kept(tasks, Span{0, kept.tile_cols()}), quads(k, 0),
                tasks.begin + first_task(batch), sweep, step, shape_.order, shape_.width, shape_.group);
    }
    for (Index k = 0; k < stretches; ++k) {
      const Index top = batch + 2 * k;
      const auto lower = [&](Index i) { return z(Span{i, std::min(i + 1, rows)}, kJ); };
      flow.call_each({.j = {0, z.tile_cols()}}, tile::apply_sweeps, quads(k, 0), z(top, kJ), lower(top + 1),
                     lower(top + 2), shape_.width);
    }
  }
}

// A task's steps grow as the square of the group, and so does the time that the next group must wait for.
Band::Band(Flow& flow, const Array& like, Index order, Index width, bool general)
    : flow_(&flow), shape_{order, width, order > 16384 && width % 8 == 0 ? 8 : 4, general} {
  tiles_ = flow.create({.rows = (shape_.tasks() + 1) * shape_.depth(),
                        .cols = shape_.tile_cols(),
                        .type = like.type(),
                        .tile_height = shape_.depth(),
                        .tile_width = shape_.tile_cols(),
                        .distribution = Distribution::row_cyclic});
  set_all(flow, tiles_);
}

void Band::put(ty_tile_range square, Index from, Index row, Index col, bool adjoint) {
  flow_->call({.priority = 2, .place = square}, tile::put_in_band, square,
              tiles_(col / shape_.chunk() + 1, 0), from, row, col, adjoint, shape_.order, shape_.width,
              shape_.group, shape_.general);
}

Array Band::chase(const SweepReflectors& of_rows, const SweepReflectors& of_columns, Index tile) {
  const auto [order, width, group, general] = shape_;
  for (Index sweep = 0; sweep < shape_.sweeps(); sweep += group) {
    flow_->call_each({.i = {shape_.slot(sweep, 0) / group, shape_.tasks()}}, tile::chase_bulges,
                     tiles_(kI, 0), tiles_(kI + 1, 0), of_rows.tile_for(sweep, tiles_),
                     of_columns.tile_for(sweep, tiles_), sweep, order, width, group, general);
  }
  Array lines = flow_->create({.rows = 2,
                               .cols = order,
                               .tile_height = 2,
                               .tile_width = tile,
                               .distribution = Distribution::column_cyclic});
  for (Index j = 0; j < lines.tile_cols(); ++j) {
    const Span part{j * tile / shape_.chunk() + 1, (j * tile + lines.width(j) - 1) / shape_.chunk() + 2};
    flow_->call(tile::band_lines, tiles_(part, 0), lines(0, j), width, group, general);
  }
  return lines;
}

void Band::turn_first_row(const Array& z) const {
  flow_->call_each({.j = {0, z.tile_cols()}}, tile::turn_first_row, tiles_(1, 0), z(0, kJ), shape_.width);
}

}  // namespace tileyard
