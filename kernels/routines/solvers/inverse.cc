// A⁻¹, from the factors of A.
#include <tileyard/routine.h>

#include "kernels/routines/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/tile/handles.h"

namespace tileyard {
namespace {

Factors regular_factors(Flow& flow, Warnings& warnings, const Array& a, Assume assume, bool overwrite,
                        bool check) {
  Coefficients checked = coefficients(flow, a, floating(a.type()), assume, overwrite, check, "inverse");
  // Keeping the matrix allows a second scaling, and takes no more memory than the inverse will.
  if (check && assume == Assume::gen && !overwrite) checked.writable = false;
  Factors factors = factor(flow, warnings, checked, check);
  if (check) require_regular(flow, warnings, factors);
  return factors;
}

// A⁻¹ = Wᴴ W, with W = L⁻¹ by substitution on the identity:  W_kj = L_kk⁻¹ W_kj,  W_ij -= L_ik W_kj  for j ≤
// k.
Array hermitian_inverse(Flow& flow, const Array& l) {
  ArraySpec spec = working_spec(l);
  spec.structure = Structure::lower;
  const Array w = flow.create(spec);
  set_all(flow, w, 0, 1);
  for (Index k = 0; k < w.tile_rows(); ++k) {
    for (Index j = 0; j <= k; ++j) {
      flow.call({.priority = 1}, tile::trsm, l(k, k), w(k, j));
      for (Index i = k + 1; i < w.tile_rows(); ++i) flow.call(tile::gemm, l(i, k), w(k, j), w(i, j), -1.0);
    }
  }
  spec.structure = Structure::symmetric;
  Array x = flow.create(spec);
  multiply_add(flow, 1, w, Trans::c, w, Trans::n, 0, x);
  return x;
}

Array general_inverse(Flow& flow, const Factors& factors) {
  Array x = flow.create(working_spec(factors.matrix));
  set_all(flow, x, 0, 1);
  solve_in_place(flow, factors, x);
  return x;
}

Array inverse(Flow& flow, const Value& a, Assume assume, bool overwrite, bool check) {
  require_matrix_or_factors(a, "inverse");
  Warnings warnings(flow);
  const Factors factors = a.is_record()
                              ? regular_factors_of(flow, warnings, a.record(), check, "inverse")
                              : regular_factors(flow, warnings, a.array(), assume, overwrite, check);
  Array x = factors.is_cholesky() ? hermitian_inverse(flow, factors.matrix) : general_inverse(flow, factors);
  if (check) warn_unless_finite(flow, warnings, factors.matrix, x);
  return x;
}

TILEYARD_ROUTINE(inverse, .parameters = "A, assume=gen, overwrite=false, check=true",
                 .summary = "The inverse of a square matrix, from the matrix or its factorisation.");

}  // namespace
}  // namespace tileyard
