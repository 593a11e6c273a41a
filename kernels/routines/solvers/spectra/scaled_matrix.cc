#include "kernels/routines/solvers/spectra/scaled_matrix.h"

#include <cmath>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/elementwise/handles.h"

namespace tileyard {
namespace {

constinit const Kernel hermitian_tile("hermitian_tile");
constinit const Kernel magnitude_product("magnitude_product");

int exponent_for(Flow& flow, const Array& a) {
  const double largest = norm(flow, a, Norm::max);
  if (!std::isfinite(largest)) {
    require_finite(flow, a);
    throw invalid_input(a.name(), " has an element whose magnitude does not fit float64: scale it down");
  }
  const int exponent = largest == 0 ? 0 : std::ilogb(largest);
  return std::abs(exponent) < (is_single(a.type()) ? 32 : 256) ? 0 : exponent / 2 * 2;
}

}  // namespace

ScaledMatrix::ScaledMatrix(Flow& flow, Array a, Index tile, bool hermitian)
    : flow_(flow), a_(std::move(a)), tile_(tile), exponent_(exponent_for(flow, a_)) {
  if (!hermitian) return;
  const Index last = a_.height(a_.tile_rows() - 1);
  diagonal_ = {flow.create(block_spec(a_.rows() - last, tile)), flow.create(block_spec(last, last))};
  for (Index i = 0; i < a_.tile_rows(); ++i) flow.call(hermitian_tile, a_(i, i), diagonal_tile(i));
}

ArraySpec ScaledMatrix::block_spec(Index rows, Index cols) const {
  return {.rows = rows,
          .cols = cols,
          .type = a_.type(),
          .tile_height = tile_,
          .tile_width = std::max(tile_, cols),
          .distribution = Distribution::row_cyclic,
          .name = std::string(a_.name())};
}

ty_tile_range ScaledMatrix::diagonal_tile(Index i) const {
  return i + 1 < a_.tile_rows() ? diagonal_[0](i, 0) : diagonal_[1](0, 0);
}

// Calls visit(i, k, tile, trans), where op(tile) is tile (i, k) of Aᴴ and not zero.
template <class Visit>
void ScaledMatrix::for_each_tile_of_adjoint(const Visit& visit) const {
  const bool mirrors = !diagonal_.empty() || a_.structure() == Structure::symmetric;
  for (Index k = 0; k < a_.tile_rows(); ++k) {
    for (Index i = 0; i < a_.tile_cols(); ++i) {
      if (i == k && !diagonal_.empty())
        visit(i, k, diagonal_tile(i), Trans::n);
      else if (mirrors && i > k)
        visit(i, k, a_(i, k), Trans::n);
      else if (a_.stores(k, i))
        visit(i, k, a_(k, i), Trans::c);
    }
  }
}

// Half of the scale goes on the block and half on the product, so that neither leaves the range.
Array ScaledMatrix::times(Trans trans, const Array& block) const {
  const Array x = exponent_ == 0 ? block : copy_as(flow_, block, block.spec());
  scale_by_root(x);
  Array product = flow_.create(block_spec(trans == Trans::n ? a_.rows() : a_.cols(), x.cols()));
  if (diagonal_.empty()) {
    multiply_add(flow_, 1, a_, trans, x, Trans::n, 0, product);
  } else {
    for_each_tile_of_adjoint([&](Index i, Index k, ty_tile_range part, Trans op) {
      flow_.call(CallOptions{.place = part}, tile::gemm, part, x(k, 0), product(i, 0), 1.0,
                 k == 0 ? 0.0 : 1.0, op);
    });
  }
  scale_by_root(product);
  return product;
}

Array ScaledMatrix::product_sizes(const Array& block) const {
  ArraySpec spec = block_spec(a_.cols(), block.cols());
  spec.type = ElementType::float64;
  const Array sizes = flow_.create(spec);
  set_all(flow_, sizes);
  for_each_tile_of_adjoint([&](Index i, Index k, ty_tile_range part, Trans op) {
    flow_.call(CallOptions{.place = part}, magnitude_product, part, block(k, 0), sizes(i, 0),
               std::ldexp(1.0, -exponent_ / 2), op);
  });
  return column_norms(flow_, sizes);
}

void ScaledMatrix::scale(const Array& copy) const {
  scale_by_root(copy);
  scale_by_root(copy);
}

void ScaledMatrix::scale_by_root(const Array& x) const {
  if (exponent_ == 0) return;
  for_each_tile(x,
                [&](Index i, Index j) { flow_.call(tile::scal, x(i, j), std::ldexp(1.0, -exponent_ / 2)); });
}

}  // namespace tileyard
