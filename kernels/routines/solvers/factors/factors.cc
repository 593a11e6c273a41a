#include "kernels/routines/solvers/factors/factors.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/diagonal.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/solvers/diagonals/handles.h"

namespace tileyard {

namespace {

void conjugate_in_place(Flow& flow, const Array& x) { assign(flow, flow.invoke("conj", {x}).array(), x); }

// X = op(T) X. Each X_k gives the others their share of it before it changes.
void multiply_triangular(Flow& flow, const Array& a, const Array& x, Uplo uplo, Trans trans, Diag diag) {
  const bool lower = (uplo == Uplo::lower) == (trans == Trans::n);
  const Index n = a.tile_rows();
  const Span columns{0, x.tile_cols()};
  for (Index step = 0; step < n; ++step) {
    const Index k = lower ? n - 1 - step : step;
    const RunningTiles part = trans == Trans::n ? a(kI, k) : a(k, kI);
    flow.call_each({.i = lower ? Span{k + 1, n} : Span{0, k}, .j = columns, .place = part}, tile::gemm, part,
                   x(k, kJ), x(kI, kJ), 1.0, 1.0, trans);
    flow.call_each({.j = columns, .place = a(k, k)}, tile::trmm, a(k, k), x(k, kJ), Side::left, uplo, trans,
                   diag);
  }
}

void solve_by_lu(Flow& flow, const Array& lu, const Array& pivots, const Array& x, Trans trans) {
  if (trans == Trans::n) {
    permute(flow, pivots, x, false);
    solve_triangular_in_place(flow, lu, x, Uplo::lower, Trans::n, Diag::unit);
    solve_triangular_in_place(flow, lu, x, Uplo::upper);
  } else {
    solve_triangular_in_place(flow, lu, x, Uplo::upper, trans);
    solve_triangular_in_place(flow, lu, x, Uplo::lower, trans, Diag::unit);
    permute(flow, pivots, x, true);
  }
}

void solve_by_qr(Flow& flow, const Reflectors& q, const Array& x, bool adjoint) {
  if (!adjoint) multiply_by_q(flow, q, true, x);
  solve_triangular_in_place(flow, q.v, x, Uplo::upper, adjoint ? Trans::c : Trans::n);
  if (adjoint) multiply_by_q(flow, q, false, x);
}

void substitute(Flow& flow, const Array& a, Region triangle, const Array& x, Trans trans) {
  const bool upper = triangle == Region::upper || triangle == Region::unit_upper;
  const bool unit = triangle == Region::unit_lower || triangle == Region::unit_upper;
  solve_triangular_in_place(flow, a, x, upper ? Uplo::upper : Uplo::lower, trans,
                            unit ? Diag::unit : Diag::nonunit);
}

}  // namespace

void solve_in_place(Flow& flow, const Factors& factors, const Array& x, Trans trans) {
  if (x.rows() == 0 || x.cols() == 0) return;
  const Array a = conform(flow, factors.matrix, x.type(), x.tile_height(), x.tile_height());
  // Aᵀ X = B means Aᴴ conj(X) = conj(B).
  const bool conjugated = trans == Trans::t && is_complex(factors.matrix.type()) &&
                          (factors.method == Method::cholesky || factors.method == Method::qr);
  if (conjugated) conjugate_in_place(flow, x);
  if (trans == Trans::n) scale_rows(flow, factors.row_sizes, Scale::divide, x);
  switch (factors.method) {
    case Method::cholesky:
      solve_triangular_in_place(flow, a, x, Uplo::lower);
      solve_triangular_in_place(flow, a, x, Uplo::lower, Trans::c);
      break;
    case Method::lu:
      solve_by_lu(flow, a, factors.pivots, x, trans);
      break;
    case Method::qr:
      solve_by_qr(flow, factors.q, x, trans != Trans::n);
      break;
    case Method::substitution:
      substitute(flow, a, factors.triangle, x, trans);
      break;
  }
  if (trans != Trans::n) scale_rows(flow, factors.row_sizes, Scale::divide, x);
  if (conjugated) conjugate_in_place(flow, x);
}

void multiply_in_place(Flow& flow, const Factors& factors, const Array& x, bool adjoint) {
  if (x.rows() == 0) return;
  const Array a = conform(flow, factors.matrix, x.type(), x.tile_height(), x.tile_height());
  if (factors.is_cholesky()) {
    multiply_triangular(flow, a, x, Uplo::lower, Trans::c, Diag::nonunit);
    multiply_triangular(flow, a, x, Uplo::lower, Trans::n, Diag::nonunit);
  } else if (adjoint) {
    permute(flow, factors.pivots, x, false);
    multiply_triangular(flow, a, x, Uplo::lower, Trans::c, Diag::unit);
    multiply_triangular(flow, a, x, Uplo::upper, Trans::c, Diag::nonunit);
  } else {
    multiply_triangular(flow, a, x, Uplo::upper, Trans::n, Diag::nonunit);
    multiply_triangular(flow, a, x, Uplo::lower, Trans::n, Diag::unit);
    permute(flow, factors.pivots, x, true);
  }
}

Array determinant_terms(Flow& flow, const Factors& factors) {
  Array elements = diagonal(flow, factors.matrix);
  if (factors.method == Method::qr) {
    for (const Array& t : {factors.q.t, factors.q.t_tree})
      flow.call_each(stored_tiles(t), tile::reflector_signs, t(kI, kJ), elements(kJ, 0));
  }
  if (factors.row_sizes.empty()) return elements;
  Array terms = flow.create({.rows = 2 * elements.rows(),
                             .cols = 1,
                             .type = ElementType::complex128,
                             .tile_height = 2 * elements.tile_height()});
  for (Index i = 0; i < terms.tile_rows(); ++i)
    flow.call(tile::determinant_terms, elements(i, 0), factors.row_sizes(i, 0), terms(i, 0));
  return terms;
}

}  // namespace tileyard
