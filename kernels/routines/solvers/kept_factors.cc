#include "kernels/routines/solvers/kept_factors.h"

#include <cmath>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/fill.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/growth.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/range.h"
#include "kernels/routines/sparse_kinds.h"

namespace tileyard {
namespace {

// The largest of this many products of a row with normal numbers is within a small factor of its 2-norm.
constexpr Index kProbes = 8;

// The sizes of the rows of A diag(sizes)⁻¹, or with `adjoint` of the columns of diag(sizes)⁻¹ A.
Array probed_sizes(Flow& flow, const Factors& factors, bool adjoint, const Array& sizes = {}) {
  const Array& a = factors.matrix;
  const Array probes = flow.create(spec_beside(a, a.rows(), kProbes, a.type()));
  fill(flow, InPlace(probes), Pattern::normal, 0);
  scale_rows(flow, sizes, Scale::divide, probes);
  const auto multiply = [&](const Array& z) {
    Array product = copy_as(flow, z, z.spec());
    multiply_in_place(flow, factors, product, adjoint);
    return product;
  };
  return row_sizes(flow, map_within_range(flow, probes, multiply).x);
}

// ‖Â‖₁, from products with the factors.
double scaled_norm(Flow& flow, const Factors& factors, const Scaling& scaling, int rounds) {
  const Array& a = factors.matrix;
  const Array x = flow.create(spec_beside(a, a.rows(), 1, a.type()));
  const auto multiply = [&](Trans trans) {
    const bool adjoint = trans != Trans::n;
    scale_rows(flow, adjoint ? scaling.rows : scaling.cols, Scale::divide, x);
    multiply_in_place(flow, factors, x, adjoint);
    scale_rows(flow, adjoint ? scaling.cols : scaling.rows, Scale::divide, x);
  };
  return estimate_one_norm(flow, x, multiply, rounds);
}

double condition_with(Flow& flow, const Factors& factors, const Array& rows, const Array& cols) {
  Scaling scaling{rows, cols};
  scaling.norm = scaled_norm(flow, factors, scaling, 1);
  return estimate_condition(flow, factors, scaling);
}

double probed_condition(Flow& flow, const Factors& factors) {
  if (first_zero_on_diagonal(flow, factors.matrix) != 0) return HUGE_VAL;
  if (factors.is_cholesky()) {
    const Array roots = row_sizes(flow, {factors.matrix, Region::lower});
    return condition_with(flow, factors, roots, roots);
  }
  const Array rows = probed_sizes(flow, factors, false);
  const double by_rows = condition_with(flow, factors, rows, probed_sizes(flow, factors, true, rows));
  return std::min(by_rows, condition_with(flow, factors, {}, probed_sizes(flow, factors, true)));
}

}  // namespace

KeptFactors factors_of(const Record& record, std::string_view purpose) {
  if (is_sparse(record))
    throw invalid_input(purpose, " needs a dense matrix or its factors, not sparse ones");
  if (record.kind() != "lu" && record.kind() != "cholesky") {
    throw invalid_input(purpose, " needs a matrix or the result of lu or cho_factor, not a ", record.kind(),
                        " result");
  }
  KeptFactors factors;
  factors.method = record.kind() == "lu" ? Method::lu : Method::cholesky;
  factors.matrix = record[factors.is_cholesky() ? "L" : "LU"].array();
  if (!factors.is_cholesky()) factors.pivots = record["pivots"].array();
  for (const auto& [name, value] : record.fields()) {
    if (name == "condition") factors.condition = value;
    if (name == "norm") factors.norm = value;
    if (name == "growth") factors.growth = value;
  }
  require_square(factors.matrix, purpose);
  return factors;
}

KeptFactors factors_of(Flow& flow, const Array& lu, const Array& pivots) {
  require_square(lu, "solve");
  if (!is_integer(pivots.type()) || pivots.rows() != lu.rows() || pivots.cols() != 1) {
    throw invalid_input(describe(pivots), " cannot be the pivots of ", describe(lu),
                        ": those are one integer for each row");
  }
  KeptFactors factors;
  factors.matrix = conform(flow, lu, working_spec(lu));
  factors.pivots = copy_as(flow, pivots, spec_beside(factors.matrix, lu.rows(), 1, ElementType::int64));
  return factors;
}

void examine(Flow& flow, KeptFactors& factors) {
  const Array& a = factors.matrix;
  if (!factors.is_cholesky()) {
    const double growth = factors.growth.empty() ? growth_of(flow, a, probed_sizes(flow, factors, true))
                                                 : factors.growth.real();
    if (!is_stable(a, growth)) {
      throw Error(Reason::not_converged,
                  concat("the ", describe_growth(a, growth), ". Give the matrix itself in their place."));
    }
  }
  if (factors.condition.empty()) factors.condition = probed_condition(flow, factors);
}

void require_solvable(Flow& flow, Warnings& warnings, KeptFactors& factors) {
  examine(flow, factors);
  // An exact zero makes the condition infinite, and has an index to report.
  if (std::isinf(factors.condition.real())) require_nonzero_pivots(flow, factors.matrix);
  require_regular(flow, warnings, factors);
}

long double one_norm_of(Flow& flow, const KeptFactors& factors) {
  if (!factors.norm.empty() && std::isfinite(factors.norm.real())) return factors.norm.real();
  constexpr int kRounds = 3;
  const double plain = scaled_norm(flow, factors, {}, kRounds);
  if (std::isfinite(plain)) return plain;
  constexpr int kShift = 40;
  const Scaling smaller{.rows = uniform_sizes(flow, factors.matrix, kShift)};
  return std::ldexp(static_cast<long double>(scaled_norm(flow, factors, smaller, kRounds)), kShift);
}

}  // namespace tileyard
