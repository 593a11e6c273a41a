// What cho_factor, solve and logdet do with a sparse matrix or its factor.
#include <tileyard/routine.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/residual.h"
#include "kernels/routines/sparse/factor.h"
#include "kernels/routines/sparse/product.h"
#include "kernels/routines/sparse_kinds.h"

namespace tileyard::sparse {
namespace {

constinit const Kernel examine("sparse_examine");

struct Measures {
  Scaling scaling;  // to a unit diagonal
  double norm = 1;
};

// With `check`, it fails unless the matrix is finite and Hermitian.
Measures measure(Flow& flow, const Matrix& a, bool check) {
  if (a.rows == 0) return {};
  const Array sizes = flow.create(whole_vector(a.rows, ElementType::float64, Distribution::single));
  const Array norms = flow.create(whole_vector(2, ElementType::float64, Distribution::single));
  flow.call(examine, a.indptr(0, 0), a.indices(all_rows(a.indices), 0), a.data(all_rows(a.data), 0),
            sizes(0, 0), norms(0, 0), a.name, check);
  std::array<double, 2> found{1, 1};
  flow.read<double>(norms, 0, 0, found);
  return {{sizes, sizes, found[1]}, found[0]};
}

Matrix square_matrix(const Record& record, std::string_view purpose) {
  Matrix a = Matrix::of(record, purpose);
  if (a.rows != a.cols) throw invalid_input(purpose, " needs a square matrix, not ", describe(a));
  return a;
}

// With `check`, the matrix is checked, and the factor has its condition.
Factor factor_of(Flow& flow, const Matrix& a, bool check) {
  if (!check) return Factor::of(flow, a);
  const Scaling scaling = measure(flow, a, true).scaling;
  Factor factor = Factor::of(flow, a);
  const Array x = flow.create(factor.side_spec(1, a.data.type()));
  factor.condition = estimate_condition(flow, x, [&](Trans) { factor.solve_in_place(flow, x); }, scaling);
  return factor;
}

Conditioning conditioning_of(const Factor& factor) {
  return {factor.name, factor.panels.type(), factor.size(), factor.condition.real()};
}

Record sparse_cho_factor(Flow& flow, const Record& a, bool check) {
  const Factor factor = factor_of(flow, square_matrix(a, "cho_factor"), check);
  Warnings warnings(flow);
  if (check) report_condition(flow, warnings, conditioning_of(factor));
  return factor.to_record(flow);
}

void require_side(Flow& flow, const std::string& name, Index order, const Array& b, bool check) {
  if (b.rows() != order) {
    throw invalid_input("the shapes of ", name, " (", order, " x ", order, ") and ", tileyard::describe(b),
                        " do not match: the right-hand side must have ", order, " rows");
  }
  if (check) require_finite(flow, b);
}

// A⁻¹ B, in the tiles of `b`.
Array solve_with(Flow& flow, Warnings& warnings, Factor factor, const Array& b, bool check) {
  if (check && !factor.condition.empty()) require_regular(flow, warnings, conditioning_of(factor));
  ArraySpec spec = b.spec();
  spec.type = promote(factor.panels.type(), b.type());
  spec.structure = Structure::full;
  factor.panels = conform(flow, factor.panels, spec.type, factor.panels.tile_height(), 1);
  const Array x = copy_as(flow, b, factor.side_spec(b.cols(), spec.type));
  factor.solve_in_place(flow, x);
  return copy_as(flow, x, spec);
}

Array sparse_solve(Flow& flow, const Record& given, const Array& b, bool check, Trans trans, bool residual) {
  // Aᵀ = conj(A).
  if (trans == Trans::t) {
    const Array conjugated = flow.invoke("conj", {b}).array();
    return flow.invoke("conj", {sparse_solve(flow, given, conjugated, check, Trans::n, residual)}).array();
  }
  Warnings warnings(flow);
  if (given.kind() == kSparseFactor) {
    const Factor factor = Factor::of(given);
    require_side(flow, factor.name, factor.size(), b, check);
    Array x = solve_with(flow, warnings, factor, b, check);
    if (check) warn_unless_finite(flow, warnings, factor.name, x);
    return x;
  }
  Matrix a = square_matrix(given, "solve");
  require_side(flow, a.name, a.rows, b, check);
  a = converted(flow, a, promote(a.data.type(), b.type()));
  Array x = solve_with(flow, warnings, factor_of(flow, a, check), b, check);
  if (residual) {
    const Array r = flow.invoke("subtract", {multiply(flow, a, x), b}).array();
    report_residual(flow, warnings, a.name, [&] { return measure(flow, a, false).norm; }, x, r);
  } else if (check) {
    warn_unless_finite(flow, warnings, a.name, x);
  }
  return x;
}

// det A = (∏ l_ii)².
Record sparse_logdet(Flow& flow, const Record& given, bool check) {
  const Factor factor = given.kind() == kSparseFactor
                            ? Factor::of(given)
                            : factor_of(flow, square_matrix(given, "logdet"), check);
  Warnings warnings(flow);
  if (check && !factor.condition.empty()) report_condition(flow, warnings, conditioning_of(factor));
  const Array pivots = flow.create(factor.side_spec(1, factor.panels.type()));
  factor.sweep(flow, pivots, Sweep::diagonal);
  const Value logarithms = flow.invoke("log", {conform(flow, pivots, ElementType::float64, 0, 0)});
  Record record = flow.record("logdet");
  record.set("sign", is_complex(pivots.type()) ? Value(Complex(1)) : Value(1.0));
  record.set("logdet", 2 * flow.invoke("sum", {logarithms}).real());
  return record;
}

TILEYARD_ROUTINE(sparse_cho_factor, .parameters = "A, check=true",
                 .summary = "What cho_factor does with a sparse matrix: multifrontal, in METIS's order.");
TILEYARD_ROUTINE(sparse_solve, .parameters = "A, B, check=true, trans=n, residual=true",
                 .summary = "What solve does with a positive definite sparse matrix, or its factor.");
TILEYARD_ROUTINE(sparse_logdet, .parameters = "A, check=true",
                 .summary = "What logdet does with a positive definite sparse matrix, or its factor.");

}  // namespace
}  // namespace tileyard::sparse
