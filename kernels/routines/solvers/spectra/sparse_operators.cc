#include "kernels/routines/solvers/spectra/sparse_operators.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/sparse/product.h"

namespace tileyard {

sparse::Matrix scaled_down(Flow& flow, sparse::Matrix a, int exponent) {
  if (exponent == 0) return a;
  a.data = copy_as(flow, a.data, a.data.spec());
  scale_columns(flow, {}, Scale::divide, a.data, exponent);
  return a;
}

SparseOperator::SparseOperator(Flow& flow, const sparse::Matrix& a, Index tile, bool hermitian)
    : Operator({a.name, a.rows, a.cols, a.data.type(), tile}, exponent_to_remove(flow, a.data)),
      flow_(flow),
      a_(scaled_down(flow, a, exponent)),
      adjoint_(hermitian ? a_ : transposed(flow, a_, Trans::c)) {}

Array SparseOperator::times(Trans trans, const Array& block) const {
  const Array product = sparse::multiply(flow_, trans == Trans::n ? a_ : adjoint_, block);
  return conform(flow_, product, block_spec(product.rows(), product.cols()));
}

Array SparseOperator::magnitudes(sparse::Matrix a, const Array& x) const {
  const auto absolute = [&](const Array& given) {
    ArraySpec spec = given.spec();
    spec.type = ElementType::float64;
    return conform(flow_, flow_.invoke("abs", {given}).array(), spec);
  };
  a.data = absolute(a.data);
  return sparse::multiply(flow_, a, absolute(x));
}

Array SparseOperator::product_sizes(const Array& block) const {
  return column_norms(flow_, magnitudes(adjoint_, block));
}

double SparseOperator::small_line(bool rows_too) const {
  const auto of_rows = [&](const sparse::Matrix& a) {
    const Array ones = flow_.create(block_spec(a.cols, 1));
    set_all(flow_, ones, 1, 1);
    return lowest_decile(flow_, magnitudes(a, ones));
  };
  const double size = of_rows(adjoint_);
  return rows_too ? std::min(size, of_rows(a_)) : size;
}

SparsePencil::SparsePencil(Flow& flow, const Operator& a, sparse::Factor b, int b_exponent)
    : Operator({b.name, a.shape.rows, a.shape.cols, a.shape.type, a.shape.tile}, a.exponent - b_exponent),
      flow_(flow),
      a_(a),
      b_(std::move(b)) {}

Array SparsePencil::swept(const Array& x, sparse::Sweep which) const {
  const Array side = b_.side_from(flow_, x);
  b_.sweep(flow_, side, which);
  return sparse::Factor::from_side(flow_, side, block_spec(x.rows(), x.cols()));
}

Array SparsePencil::times(Trans /*trans*/, const Array& block) const {
  return swept(a_.times(Trans::n, vectors(block)), sparse::Sweep::forward);
}

// The errors of a substitution are not known term by term. So the product is made twice, once in two parts,
// and the difference stands for them.
Array SparsePencil::product_sizes(const Array& block) const {
  const Array part = flow_.create(block.spec());
  fill(flow_, InPlace(part), Pattern::normal, 0);
  scale_columns(flow_, {}, Scale::divide, part, std::ilogb(static_cast<double>(shape.rows)) / 2);
  const auto minus = [&](const Array& x, const Array& y) {
    return conform(flow_, flow_.invoke("subtract", {x, y}).array(), block.spec());
  };
  const Array whole = times(Trans::n, block);
  const Array errors = minus(minus(whole, times(Trans::n, part)), times(Trans::n, minus(block, part)));
  Array sizes = column_norms(flow_, errors);
  scale_columns(flow_, {}, Scale::divide, sizes, std::ilogb(epsilon(shape.type)));
  return sizes;
}

}  // namespace tileyard
