#include "kernels/routines/solvers/decompositions/panel_reflectors.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/lanes.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/solvers/bands/handles.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {

PanelReflectors::PanelReflectors(Flow& flow, const Array& like, Index order, Index count) : flow_(&flow) {
  const Index size = like.tile_height();
  ArraySpec spec = spec_beside(like, order, (count + size - 1) / size * size, like.type());
  spec.structure = Structure::lower;
  v_ = flow.create(spec);
  set_all(flow, v_);
}

void PanelReflectors::keep(const Array& v, Index first, Index line) {
  const Index size = v_.tile_height();
  flow_->call_each({.i = {first / size, v_.tile_rows()}, .priority = 1}, tile::store_block, v(kI, 0),
                   v_(kI, line / size), line % size);
}

// Each tile column of reflectors is one block, I - V T Vᴴ, with T⁻¹ from Vᴴ V.
void PanelReflectors::multiply(const Array& z) const {
  Flow& flow = *flow_;
  const Index size = v_.tile_height(), rows = v_.tile_rows(), blocks = v_.tile_cols();
  if (blocks == 0) return;
  ArraySpec spec = spec_beside(v_, blocks * size, size, v_.type());
  const Array triangles = flow.create(spec);
  spec = z.spec();
  const Index lanes = rows <= 32 ? 1 : rows / 16;
  spec.rows = lanes * size;
  const Array w = flow.create(spec);
  const Span columns{0, z.tile_cols()};
  const auto prepare = [&](Index k) {
    flow.call(tile::syrk, v_(k, k), triangles(k, 0), 1.0, 0.0, Trans::c, Uplo::upper);
    flow.call_each({.i = {k + 1, rows}}, tile::syrk, v_(kI, k), triangles(k, 0), 1.0, 1.0, Trans::c,
                   Uplo::upper);
    flow.call(tile::gram_to_triangle, triangles(k, 0));
  };
  // Each is a long chain, so it starts well before its use.
  constexpr Index kAhead = 4;
  for (Index k = blocks - 1; k >= std::max<Index>(blocks - kAhead, 0); --k) prepare(k);
  for (Index k = blocks - 1; k >= 0; --k) {
    if (k >= kAhead) prepare(k - kAhead);
    for (Index first = k; first < rows; first += lanes) {
      flow.call_each({.i = {first, std::min(first + lanes, rows)}, .j = columns}, tile::gemm, v_(kI, k),
                     z(kI, kJ), w(kI - first, kJ), 1.0, first == k ? 0.0 : 1.0, Trans::c);
    }
    flow.call_each({.i = {1, std::min(lanes, rows - k)}, .j = columns}, tile::axpy, w(kI, kJ), w(0, kJ));
    flow.call_each({.j = columns, .priority = 1}, tile::trsm, triangles(k, 0), w(0, kJ), Side::left,
                   Uplo::upper);
    flow.call_each({.i = {k, rows}, .j = columns}, tile::gemm, v_(kI, k), w(0, kJ), z(kI, kJ), -1.0, 1.0);
  }
}

}  // namespace tileyard
