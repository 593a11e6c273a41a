#include "kernels/routines/solvers/spectra/scaled_matrix.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/tile/dense/handles.h"

namespace tileyard {
namespace {

constinit const Kernel hermitian_tile("hermitian_tile");
constinit const Kernel magnitude_product("magnitude_product");

}  // namespace

ScaledMatrix::ScaledMatrix(Flow& flow, const Array& a, Index tile, bool hermitian)
    : Operator({std::string(a.name()), a.rows(), a.cols(), a.type(), tile}, exponent_to_remove(flow, a)),
      flow_(flow),
      a_(a) {
  if (!hermitian) return;
  const Index last = a_.height(a_.tile_rows() - 1);
  diagonal_ = {flow.create(block_spec(a_.rows() - last, tile)), flow.create(block_spec(last, last))};
  for (Index i = 0; i < a_.tile_rows(); ++i) flow.call(hermitian_tile, a_(i, i), diagonal_tile(i));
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
  const Array x = exponent == 0 ? block : copy_as(flow_, block, block.spec());
  scale_columns(flow_, {}, Scale::divide, x, exponent / 2);
  Array product = flow_.create(block_spec(trans == Trans::n ? a_.rows() : a_.cols(), x.cols()));
  if (diagonal_.empty()) {
    multiply_add(flow_, 1, a_, trans, x, Trans::n, 0, product);
  } else {
    for_each_tile_of_adjoint([&](Index i, Index k, ty_tile_range part, Trans op) {
      flow_.call(CallOptions{.place = part}, tile::gemm, part, x(k, 0), product(i, 0), 1.0,
                 k == 0 ? 0.0 : 1.0, op);
    });
  }
  scale_columns(flow_, {}, Scale::divide, product, exponent / 2);
  return product;
}

Array ScaledMatrix::product_sizes(const Array& block) const {
  ArraySpec spec = block_spec(a_.cols(), block.cols());
  spec.type = ElementType::float64;
  const Array sizes = flow_.create(spec);
  set_all(flow_, sizes);
  for_each_tile_of_adjoint([&](Index i, Index k, ty_tile_range part, Trans op) {
    flow_.call(CallOptions{.place = part}, magnitude_product, part, block(k, 0), sizes(i, 0),
               std::ldexp(1.0, -exponent / 2), op);
  });
  return column_norms(flow_, sizes);
}

double ScaledMatrix::small_line(bool rows_too) const {
  const double size = lowest_decile(flow_, column_sums(flow_, a_));
  return std::ldexp(rows_too ? std::min(size, lowest_decile(flow_, row_maxima(flow_, a_))) : size, -exponent);
}

}  // namespace tileyard
