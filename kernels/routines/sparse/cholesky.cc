// What cho_factor, solve and logdet do with a sparse matrix or its factor.
#include <tileyard/routine.h>

#include <optional>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/residual.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/sparse/factor.h"
#include "kernels/routines/sparse/measures.h"
#include "kernels/routines/sparse/product.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard::sparse {
namespace {

// With `check`, the factor has its condition, and with `check_finite` too the matrix is checked.
Factor factor_of(Flow& flow, const Matrix& a, bool check, bool check_finite) {
  if (!check) return Factor::of(flow, a);
  const Scaling scaling = measure(flow, a, check_finite).scaling;
  Factor factor = Factor::of(flow, a);
  const Array x = factor.new_side(flow);
  factor.condition = estimate_condition(flow, x, [&](Trans) { factor.solve_in_place(flow, x); }, scaling);
  return factor;
}

Conditioning conditioning_of(const Factor& factor) {
  return {factor.name, factor.panels.type(), factor.size(), factor.condition.real()};
}

Record sparse_cho_factor(Flow& flow, const Record& a, bool check, bool check_finite) {
  const Factor factor = factor_of(flow, square_matrix(a, "cho_factor"), check, check_finite);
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
Array substitute(Flow& flow, Factor factor, const Array& b) {
  ArraySpec spec = b.spec();
  spec.type = floating(factor.panels.type(), b.type());
  spec.structure = Structure::full;
  factor.panels = conform(flow, factor.panels, spec.type, factor.panels.tile_height(), 1);
  const Array x = factor.side_from(flow, b);
  factor.solve_in_place(flow, x);
  return Factor::from_side(flow, x, spec);
}

// Sums on the way to a solution, and those of its residual, may exceed the right-hand side by a modest
// factor. So one that is near the top of its type's range is solved for at this part of its size.
double safe_part_of(Flow& flow, const Array& b, ElementType type) {
  const double headroom = is_single(type) ? 0x1p24 : 0x1p64, top = is_single(type) ? 0x1p127 : 0x1p1023;
  return norm(flow, b, Norm::max) > top / headroom ? 1 / headroom : 1;
}

Array times(Flow& flow, const Array& a, double factor) {
  return factor == 1 ? a : flow.invoke("multiply", {a, factor}).array();
}

Array sparse_solve(Flow& flow, const Record& given, const Array& given_b, bool check, Trans trans,
                   bool residual, bool check_finite) {
  // Aᵀ = conj(A).
  if (trans == Trans::t) {
    const Array conjugated = flow.invoke("conj", {given_b}).array();
    const Array x = sparse_solve(flow, given, conjugated, check, Trans::n, residual, check_finite);
    return flow.invoke("conj", {x}).array();
  }
  std::optional<Matrix> a;
  Factor factor;
  if (given.kind() == kSparseFactor) {
    factor = Factor::of(given);
    require_side(flow, factor.name, factor.size(), given_b, check && check_finite);
  } else {
    a = square_matrix(given, "solve");
    require_side(flow, a->name, a->rows, given_b, check && check_finite);
    a = converted(flow, *a, floating(a->data.type(), given_b.type()));
    factor = factor_of(flow, *a, check, check_finite);
  }
  Warnings warnings(flow);
  if (check && !factor.condition.empty()) require_regular(flow, warnings, conditioning_of(factor));
  const double part = check ? safe_part_of(flow, given_b, floating(factor.panels.type(), given_b.type())) : 1;
  const Array b = times(flow, given_b, part);
  Array x = substitute(flow, factor, b);
  if (a && residual) {
    const Array r = flow.invoke("subtract", {multiply(flow, *a, x), b}).array();
    report_residual(flow, warnings, a->name, [&] { return measure(flow, *a, false).norm; }, x, r);
  }
  x = times(flow, x, 1 / part);
  if (check) warn_unless_finite(flow, warnings, factor.name, x);
  return x;
}

// det A = (∏ l_ii)².
Record sparse_logdet(Flow& flow, const Record& given, bool check, bool check_finite) {
  const Factor factor = given.kind() == kSparseFactor
                            ? Factor::of(given)
                            : factor_of(flow, square_matrix(given, "logdet"), check, check_finite);
  Warnings warnings(flow);
  if (check && !factor.condition.empty()) report_condition(flow, warnings, conditioning_of(factor));
  const Array pivots = factor.new_side(flow);
  factor.sweep(flow, pivots, Sweep::diagonal);
  const Value logarithms = flow.invoke("log", {conform(flow, pivots, ElementType::float64, 0, 0)});
  Record record = flow.record("logdet");
  record.set("sign", is_complex(pivots.type()) ? Value(Complex(1)) : Value(1.0));
  record.set("logdet", 2 * flow.invoke("sum", {logarithms}).real());
  return record;
}

TILEYARD_ROUTINE(sparse_cho_factor, .parameters = "A, check=true, check_finite=true",
                 .summary = "What cho_factor does with a sparse matrix: multifrontal, in METIS's order.");
TILEYARD_ROUTINE(sparse_solve, .parameters = "A, B, check=true, trans=n, residual=true, check_finite=true",
                 .summary = "What solve does with a positive definite sparse matrix, or its factor.");
TILEYARD_ROUTINE(sparse_logdet, .parameters = "A, check=true, check_finite=true",
                 .summary = "What logdet does with a positive definite sparse matrix, or its factor.");

}  // namespace
}  // namespace tileyard::sparse
