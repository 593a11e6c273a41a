// Products with the reflectors that chase_bulges has kept. A batch of sweeps is as long as a tile of Z is
// high, and a stretch of it has the steps that go down two such tiles, so that they reach three.
#include <tileyard/kernel.h>

#include <vector>

#include "kernels/tile/blas/reflector_sweeps.h"
#include "kernels/tile/solvers/bands/band_columns.h"

namespace tileyard {
namespace {

using blas::Sweeps;

Sweeps stretch_of(Index batch, Index width) { return {width, batch, 2 * batch / width}; }

// T, column by column:  T(:c, c) = -tau T(:c, :c) V(:, :c)ᴴ V(:, c).
template <class T>
void finish_quad(T* v, Index rows) {
  constexpr Index kQuad = Sweeps::kQuad;
  T* const t = v + rows * kQuad;
  for (Index c = 1; c < kQuad; ++c) {
    std::array<T, kQuad> products{};
    for (Index i = c; i < rows; ++i) {
      for (Index d = 0; d < kQuad; ++d) products[d] += conjugate(v[i * kQuad + d]) * v[i * kQuad + c];
    }
    for (Index i = 0; i < c; ++i) {
      for (Index d = i; d < c; ++d) t[i * kQuad + c] -= t[c * kQuad + c] * t[i * kQuad + d] * products[d];
    }
  }
}

// `kept` has a tile column for every `width` sweeps of the batch that begins with `first`, and a tile row for
// each task from `first_task` on.
template <class T>
void pack_sweeps(Tiles<const T> kept, OutTile<T> quads, Index first_task, Index first, Index first_step,
                 Index order, Index width, Index group) {
  const BandShape band{order, width, group};
  const Sweeps shape = stretch_of(kept.tile_cols() * width, width);
  std::ranges::fill(quads, T(0));
  for (Index step = 0; step < shape.steps; ++step) {
    for (Index quad = 0; quad < shape.sweeps; quad += Sweeps::kQuad) {
      T* const v = quads.data() + shape.offset(quad, step);
      for (Index c = 0; c < Sweeps::kQuad; ++c) {
        const Index sweep = first + quad + c, slot = band.slot(sweep, first_step + step);
        const Index length = std::min(width, order - band.first_row(sweep, first_step + step));
        if (length <= 0) continue;
        const Index task = slot / group - first_task;
        require_fit(task >= 0 && task < kept.tile_rows());
        const T* const from = kept(task, (quad + c) / width).column(sweep % width * group + slot % group);
        for (Index i = 0; i < length; ++i) v[(c + i) * Sweeps::kQuad + c] = i == 0 ? T(1) : from[i];
        v[(shape.quad_rows() + c) * Sweeps::kQuad + c] = from[0];
      }
      finish_quad(v, shape.quad_rows());
    }
  }
}

template <class T>
void apply_sweeps(Tile<const T> quads, Tile<T> top, Tiles<T> middle, Tiles<T> bottom, Index width) {
  std::vector<Block<T>> z{top};
  for (const Tiles<T>& more : {middle, bottom}) {
    if (more.size() > 0) z.emplace_back(more[0]);
  }
  blas::apply_sweeps<T>(stretch_of(top.array().tile_height, width), quads.data(), z);
}

double inspect_pack(TileShapes kept, TileShape quads, Index /*first_task*/, Index first, Index first_step,
                    Index order, Index width, Index group) {
  require_valid({order, width, group});
  require_fit(kept.size() > 0 && width % Sweeps::kQuad == 0 && first >= 0 && first < order &&
              first_step >= 0 && first_step < order &&
              quads.size() == stretch_of(kept.tile_cols() * width, width).size());
  for (Index k = 0; k < kept.size(); ++k)
    require_fit(kept[k].rows() == width && kept[k].cols() == group * width);
  return flops(quads, 8 * static_cast<double>(quads.size()));
}

double inspect_apply(TileShape quads, TileShape top, TileShapes middle, TileShapes bottom, Index width) {
  const Index batch = top.array().tile_height;
  require_fit(width > 0 && batch % width == 0 && batch % Sweeps::kQuad == 0 &&
              quads.size() == stretch_of(batch, width).size());
  Index rows = top.rows();
  for (const TileShapes& more : {middle, bottom}) {
    require_fit(more.size() == 0 || (more[0].cols() == top.cols() && more[0].rows() <= batch));
    rows += more.size() > 0 ? more[0].rows() : 0;
  }
  // Each sweep reaches the rows from its own first one down.
  const auto area = [](Index side) { return side > 0 ? volume(side, side) / 2 : 0; };
  return flops(
      top, 4 * (area(rows) - area(rows - batch) - area(rows - 2 * batch)) * static_cast<double>(top.cols()));
}

TILEYARD_GENERIC_KERNEL(pack_sweeps,
                        .parameters = "kept, quads, first_task, first, first_step, order, width, group",
                        .summary = "Lays out a stretch of a batch of sweeps for apply_sweeps.",
                        .inspect = inspector<inspect_pack>);
TILEYARD_GENERIC_KERNEL(apply_sweeps, .parameters = "quads, top, middle, bottom, width",
                        .summary = "Multiplies up to three tiles by a stretch of a batch of sweeps.",
                        .inspect = inspector<inspect_apply>);

}  // namespace
}  // namespace tileyard
