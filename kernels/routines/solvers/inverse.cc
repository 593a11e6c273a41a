// A⁻¹, from the factors of A.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/factor.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/solvers/kept_factors.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

// A⁻¹ = Wᴴ W, with W = L⁻¹ by substitution on the identity:  W_kj = L_kk⁻¹ W_kj,  W_ij -= L_ik W_kj  for j ≤
// k.
Array hermitian_inverse(Flow& flow, const Array& l) {
  ArraySpec spec = working_spec(l);
  spec.structure = Structure::lower;
  const Array w = flow.create(spec);
  set_all(flow, w, 0, 1);
  for (Index k = 0; k < w.tile_rows(); ++k) {
    flow.call_each({.j = {0, k + 1}, .priority = 1}, tile::trsm, l(k, k), w(k, kJ));
    flow.call_each({.i = {0, k + 1}, .j = {k + 1, w.tile_rows()}}, tile::gemm, l(kJ, k), w(k, kI), w(kJ, kI),
                   -1.0);
  }
  spec.structure = Structure::symmetric;
  Array x = flow.create(spec);
  multiply_add(flow, 1, w, Trans::c, w, Trans::n, 0, x);
  return x;
}

// `x` is empty, or has tiles to spare for the result.
Array invert(Flow& flow, Warnings& warnings, const Factors& factors, Array x, bool check) {
  const auto solve = [&](Index shift) {
    set_all(flow, x, 0, std::scalbln(1.0, -shift));
    solve_in_place(flow, factors, x);
    scale_columns(flow, {}, Scale::multiply, x, shift);
  };
  if (factors.is_cholesky()) {
    x = hermitian_inverse(flow, factors.matrix);
  } else {
    if (x.empty()) x = flow.create(working_spec(factors.matrix));
    solve(0);
  }
  if (!check || is_finite(flow, x)) return x;
  if (!factors.is_cholesky()) solve(overflow_shift(x.type()));
  if (!is_finite(flow, x)) warn_of_overflow(warnings, factors.matrix.name(), x);
  return x;
}

Array inverse(Flow& flow, const Value& given, Assume assume, bool overwrite, bool check, bool check_finite,
              Pivoting pivoting) {
  require_matrix_or_factors(given, "inverse", assume);
  Warnings warnings(flow);
  if (given.is_record()) {
    KeptFactors factors = factors_of(given.record(), "inverse");
    if (check) require_solvable(flow, warnings, factors);
    return invert(flow, warnings, factors, {}, check);
  }
  const Array matrix = given.array();
  Coefficients a = coefficients(flow, matrix, floating(matrix.type()), assume, overwrite,
                                {check, check_finite}, "inverse", pivoting);
  // The matrix is kept until its factors are known to be good. The inverse then takes its tiles, so that this
  // needs no more memory than factoring in place.
  Array x = a.writable && assume == Assume::gen ? a.matrix : Array();
  if (!x.empty()) a.writable = false;
  const Factors factors = factor_regular(flow, warnings, a);
  if (x.empty() && assume == Assume::gen) x = flow.create(a.matrix.spec());  // not in the layout of LU
  return invert(flow, warnings, factors, x, a.judged);
}

TILEYARD_ROUTINE(inverse,
                 .parameters = "A, assume=gen, overwrite=false, check=true, check_finite=true, pivoting=auto",
                 .summary = "The inverse of a square matrix, from the matrix or its factorisation.");
TILEYARD_COMMAND(inverse, .parameters = {{"A", "The matrix, or a kept factorisation of it."}},
                 .examples = {"A.npy -o X.npy"});

}  // namespace
}  // namespace tileyard
