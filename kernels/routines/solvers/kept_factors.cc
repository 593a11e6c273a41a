#include "kernels/routines/solvers/kept_factors.h"

#include <cmath>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/compressed_kinds.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/growth.h"
#include "kernels/routines/solvers/checks/rebalance.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/solvers/conditioning/handles.h"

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

double cholesky_condition(Flow& flow, const Factors& factors) {
  const Array roots = row_sizes(flow, {factors.matrix, Region::lower});
  return condition_with(flow, factors, roots, roots);
}

void require_stable(const KeptFactors& factors) {
  if (is_stable(factors.matrix, factors.growth.real())) return;
  throw Error(Reason::not_converged, concat("the ", describe_growth(factors.matrix, factors.growth.real()),
                                            ". Give the matrix itself in their place."));
}

// What lu records, as far as its factors can tell it.
void probe_lu(Flow& flow, KeptFactors& factors) {
  const Array& a = factors.matrix;
  const Array cols = probed_sizes(flow, factors, true);
  factors.growth = growth_of(flow, a, cols);
  require_stable(factors);
  if (first_zero_on_diagonal(flow, a) != 0) {
    factors.condition = HUGE_VAL;
    return;
  }
  const Array rows = probed_sizes(flow, factors, false);
  const Scaling scaling{rows, probed_sizes(flow, factors, true, rows)};
  const double plain = condition_with(flow, factors, scaling.rows, scaling.cols);
  const bool beyond = plain > condition_limit(a.type(), a.rows());
  factors.sensitive = beyond || swamps_small_rows(flow, factors, scaling);
  if (!factors.condition.empty()) return;
  factors.condition = beyond ? std::min(plain, condition_with(flow, factors, {}, cols)) : plain;
}

}  // namespace

KeptFactors factors_of(const Record& record, std::string_view purpose) {
  if (is_sparse(record))
    throw invalid_input(purpose, " needs a dense matrix or its factors, not sparse ones");
  if (is_compressed(record))
    throw invalid_input(purpose, " needs a dense matrix or its factors, not compressed ones");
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
    if (name == "sensitive") factors.sensitive = value.integer() != 0;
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
  if (!factors.is_cholesky())
    return factors.growth.empty() ? probe_lu(flow, factors) : require_stable(factors);
  if (factors.condition.empty()) factors.condition = cholesky_condition(flow, factors);
}

void require_solvable(Flow& flow, Warnings& warnings, KeptFactors& factors) {
  examine(flow, factors);
  // An exact zero makes the condition infinite, and has an index to report.
  if (std::isinf(factors.condition.real())) require_nonzero_pivots(flow, factors.matrix);
  require_regular(flow, warnings, factors);
}

// The backward error of a solve is below ε Pᵀ |L| |U|.
void require_accurate(Flow& flow, const KeptFactors& factors, Trans trans, const Array& x) {
  if (!factors.sensitive) return;
  const Array& a = factors.matrix;
  const MatrixView l(a, Region::unit_lower), u(a, Region::upper);
  const bool plain = trans == Trans::n;
  const double condition = condition_of_solution(flow, factors, trans, x, [&](const Array& w) {
    if (!plain) permute(flow, factors.pivots, w, false);
    Array errors =
        weighted_row_sums(flow, plain ? l : u, trans, weighted_row_sums(flow, plain ? u : l, trans, w));
    if (plain) permute(flow, factors.pivots, errors, true);
    return errors;
  });
  const double promised = 1e4 * static_cast<double>(a.rows()) * factors.condition.real();
  if (condition <= std::min(promised, solution_limit(a.type()))) return;
  throw Error(Reason::not_converged,
              concat(a.name(), " is so badly scaled that its LU factors leave a relative error of about ",
                     roughly(condition * epsilon(a.type())),
                     " in this solution. Give the matrix itself in their place."));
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
