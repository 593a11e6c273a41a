#include "kernels/routines/solvers/factors.h"

#include <cmath>

#include "kernels/routines/checks.h"
#include "kernels/routines/cholesky.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/getrf.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/rebalance.h"
#include "kernels/routines/sparse_kinds.h"

namespace tileyard {
namespace {

Factors factor_hermitian(Flow& flow, const Coefficients& a) {
  ArraySpec spec = square_tiled(a.matrix);  // a matrix that fits in one tile may have kept an oblong size
  spec.structure = Structure::lower;
  const Array l = a.writable ? a.matrix : copy_as(flow, a.matrix, spec);
  cholesky_in_place(flow, l);
  if (l.structure() == Structure::symmetric) flow.relabel(l, Structure::lower, 2);
  return {.matrix = l};
}

// `lu` is `a` itself, or takes a copy.
Factors factor_general(Flow& flow, const Array& a, const Array& rows, const Array& lu) {
  &lu.info() == &a.info() ? scale_rows(flow, rows, Scale::divide, lu) : copy_scaled(flow, rows, a, lu);
  return {.matrix = lu, .pivots = lu_in_place(flow, lu, ZeroPivot::fail), .row_sizes = rows};
}

void permute(Flow& flow, const Array& pivots, const Array& x, bool reverse) {
  for (Index j = 0; j < x.tile_cols(); ++j) {
    flow.call(tile::laswp, pivots(all_rows(pivots), 0), x(all_rows(x), j), reverse);
  }
}

}  // namespace

Coefficients coefficients(Flow& flow, const Array& a, ElementType type, Assume assume, bool overwrite,
                          bool check, std::string_view purpose) {
  require_square(a, purpose);
  if (check) assume == Assume::pos ? require_hermitian(flow, a) : require_finite(flow, a);
  ArraySpec spec = working_spec(a);
  spec.type = type;
  if (assume == Assume::pos && a.structure() != Structure::full) spec.structure = Structure::symmetric;
  if (suits(a, spec)) return {a, assume, overwrite};

  const Array copy = flow.create(spec);
  const bool mirrored = assume == Assume::pos && a.structure() == Structure::upper;
  assign(flow, a, copy, {.trans = mirrored ? Trans::c : Trans::n});
  return {copy, assume, true};
}

Scaling scaling_of(Flow& flow, const Coefficients& a) {
  if (a.assume == Assume::pos) return hermitian_scaling(flow, a.matrix);
  return general_scaling(flow, a.matrix, row_sizes(flow, a.matrix));
}

Factors factor(Flow& flow, Warnings& warnings, const Coefficients& a, bool estimate) {
  const Scaling scaling = estimate ? scaling_of(flow, a) : Scaling{};
  Factors factors = a.assume == Assume::pos
                        ? factor_hermitian(flow, a)
                        : factor_general(flow, a.matrix, estimate ? scaling.rows : row_sizes(flow, a.matrix),
                                         a.writable ? a.matrix : flow.create(a.matrix.spec()));
  if (!estimate) return factors;
  factors.condition = estimate_condition(flow, factors, scaling);
  if (a.writable || factors.is_cholesky() || !(flow.surveying() || may_be_badly_scaled(factors)))
    return factors;

  // Factoring again takes no more memory, so a survey need not count its tasks.
  const Scaling better = rebalance(flow, a.matrix, factors, scaling.rows);
  if (flow.surveying()) return factors;
  Factors again = factor_general(flow, a.matrix, better.rows, factors.matrix);
  again.condition = factors.condition;
  reconsider(warnings, again, estimate_condition(flow, again, better));
  return again;
}

Factors factor_unscaled(Flow& flow, const Coefficients& a) {
  if (a.assume == Assume::pos) return factor_hermitian(flow, a);
  const Array lu = working_copy(flow, a.matrix, a.matrix.spec(), a.writable);
  return {.matrix = lu, .pivots = lu_in_place(flow, lu, ZeroPivot::keep)};
}

Factors factors_of(const Record& record, std::string_view purpose) {
  if (is_sparse(record))
    throw invalid_input(purpose, " needs a dense matrix or its factors, not sparse ones");
  if (record.kind() != "lu" && record.kind() != "cholesky") {
    throw invalid_input(purpose, " needs a matrix or the result of lu or cho_factor, not a ", record.kind(),
                        " result");
  }
  Factors factors;
  factors.matrix = record[record.kind() == "lu" ? "LU" : "L"].array();
  if (record.kind() == "lu") factors.pivots = record["pivots"].array();
  for (const auto& [name, value] : record.fields()) {
    if (name == "condition") factors.condition = value;
  }
  require_square(factors.matrix, purpose);
  return factors;
}

Factors regular_factors_of(Flow& flow, Warnings& warnings, const Record& record, bool check,
                           std::string_view purpose) {
  Factors factors = factors_of(record, purpose);
  // An exact zero makes the condition infinite, and has an index to report.
  if (!check || factors.condition.empty()) return factors;
  if (std::isinf(factors.condition.real())) require_nonzero_diagonal(flow, factors.matrix);
  require_regular(flow, warnings, factors);
  return factors;
}

void solve_in_place(Flow& flow, const Factors& factors, const Array& x, Trans trans) {
  if (x.rows() == 0 || x.cols() == 0) return;
  const Array a = conform(flow, factors.matrix, x.type(), x.tile_height(), x.tile_height());
  if (factors.is_cholesky()) {
    // Aᵀ = conj(L) conj(L)ᴴ.
    const Array l = trans == Trans::t && is_complex(a.type()) ? flow.invoke("conj", {a}).array() : a;
    solve_triangular_in_place(flow, l, x, Uplo::lower);
    solve_triangular_in_place(flow, l, x, Uplo::lower, Trans::c);
  } else if (trans == Trans::n) {
    scale_rows(flow, factors.row_sizes, Scale::divide, x);
    permute(flow, factors.pivots, x, false);
    solve_triangular_in_place(flow, a, x, Uplo::lower, Trans::n, Diag::unit);
    solve_triangular_in_place(flow, a, x, Uplo::upper);
  } else {
    solve_triangular_in_place(flow, a, x, Uplo::upper, trans);
    solve_triangular_in_place(flow, a, x, Uplo::lower, trans, Diag::unit);
    permute(flow, factors.pivots, x, true);
    scale_rows(flow, factors.row_sizes, Scale::divide, x);
  }
}

void require_positive_if_sparse(const Value& a, Assume assume, std::string_view purpose) {
  if (assume == Assume::pos || !is_sparse(a) || a.record().kind() != kSparseMatrix) return;
  throw invalid_input(purpose,
                      " factors a sparse matrix by Cholesky only: pass assume=pos if it is positive ",
                      "definite, and otherwise load it as a dense matrix");
}

void require_matrix_or_factors(const Value& a, std::string_view purpose) {
  if (!a.is_array() && !a.is_record()) {
    throw invalid_input(purpose, " needs a matrix or a factorisation as its first argument");
  }
}

}  // namespace tileyard
