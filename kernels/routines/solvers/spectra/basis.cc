#include "kernels/routines/solvers/spectra/basis.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {
namespace {

constinit const Kernel basis_correction("basis_correction");

}  // namespace

Basis::Basis(Flow& flow, const ArraySpec& block, Index blocks, Index seed)
    : flow_(flow), noise_(flow.create(block)), seed_(static_cast<std::uint64_t>(seed) << 32U) {
  ArraySpec spec = block;
  spec.cols = spec.tile_width = blocks * block.cols;
  columns_ = flow.create(spec);
  coefficients_ = small_matrix(flow, noise_, spec.cols, block.cols);
}

void Basis::clear() {
  set_all(flow_, columns_);
  used_ = 0;
}

Array Basis::restart(const Array& x) {
  clear();
  const Array gram = small_matrix(flow_, x, x.cols(), x.cols());
  multiply_add(flow_, 1, x, Trans::c, x, Trans::n, 0, gram);
  flow_.call(basis_correction, gram(0, 0));
  const Array block = flow_.create(x.spec());
  multiply_add(flow_, 1, x, Trans::n, gram, Trans::n, 0, block);
  return append(block);
}

// Block Gram-Schmidt. Noise at the level of rounding ensures that the first pass leaves something outside the
// span, even for a zero or a diagonal matrix. That may be less than what it leaves inside, and the second
// pass then magnifies the errors of the basis, block after block, so there is a third.
Array Basis::extend(const Array& w) {
  const Array norms = column_norms(flow_, w);
  fill(flow_, InPlace(noise_), Pattern::normal, static_cast<Index>(++seed_));
  for (Index i = 0; i < w.tile_rows(); ++i)
    flow_.call(tile::basis_perturb, norms(0, 0), noise_(i, 0), w(i, 0));
  Array block = orthonormalise(w);
  if (used_ > 0) block = orthonormalise(orthonormalise(block));
  return append(block);
}

Array Basis::append(Array block) {
  store_block(flow_, block, columns_, used_);
  used_ += block.cols();
  return block;
}

// W - V (Vᴴ W) = Q R.
Array Basis::orthonormalise(const Array& w) {
  if (used_ > 0) {
    multiply_add(flow_, 1, columns_, Trans::c, w, Trans::n, 0, coefficients_);
    multiply_add(flow_, -1, columns_, Trans::n, coefficients_, Trans::n, 1, w);
  }
  return economic_q(flow_, qr_in_place(flow_, w));
}

Array small_matrix(Flow& flow, const Array& like, Index rows, Index cols) {
  return flow.create({.rows = rows,
                      .cols = cols,
                      .type = like.type(),
                      .tile_height = rows,
                      .tile_width = cols,
                      .distribution = Distribution::single,
                      .name = std::string(like.name())});
}

void store_block(Flow& flow, const Array& block, const Array& wide, Index col) {
  for (Index i = 0; i < block.tile_rows(); ++i) flow.call(tile::store_block, block(i, 0), wide(i, 0), col);
}

}  // namespace tileyard
