#include "kernels/routines/solvers/determinant.h"

#include <tileyard/routine.h>

#include <array>
#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/compressed_kinds.h"
#include "kernels/routines/solvers/checks/condition.h"
#include "kernels/routines/solvers/checks/rebalance.h"
#include "kernels/routines/solvers/factor.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/kept_factors.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/diagonals/handles.h"

namespace tileyard {

// det A = (∏ l_ii)², or ± ∏ u_ii with a change of sign for each interchange.
Determinant determinant(Flow& flow, const Factors& factors) {
  if (factors.matrix.rows() == 0) return {1, 0, 1};
  const Array elements = determinant_terms(flow, factors);
  const Array pivots = factors.pivots.empty()
                           ? flow.create({.rows = 0, .cols = 1, .type = ElementType::int64})
                           : factors.pivots;
  const Array result = flow.create({.rows = 6, .cols = 1, .tile_height = 6});
  flow.call(tile::log_product, elements(all_rows(elements), 0), pivots(all_rows(pivots), 0), result(0, 0));
  std::array<double, 6> parts{1, 0, 0, 1, 0, 0};
  flow.read<double>(result, 0, 0, parts);
  const int power = factors.is_cholesky() ? 2 : 1;
  Complex fraction(parts[3], parts[4]);
  if (power == 2) fraction *= fraction;
  const auto exponent = power * static_cast<Index>(parts[5]);
  return {{parts[0], parts[1]},
          power * parts[2],
          {std::scalbln(fraction.real(), exponent), std::scalbln(fraction.imag(), exponent)}};
}

namespace {

// With `check`, the condition is judged as `lu` judges it, unless a pivot is zero.
Factors factors_for_determinant(Flow& flow, const Value& given, Assume assume, bool overwrite, Checks checks,
                                Pivoting pivoting) {
  if (given.is_record()) {
    KeptFactors kept = factors_of(given.record(), "logdet");
    if (checks.answer) examine(flow, kept);
    return static_cast<const Factors&>(kept);
  }
  const Array matrix = given.array();
  Coefficients a =
      coefficients(flow, matrix, floating(matrix.type()), assume, overwrite, checks, "logdet", pivoting);
  keep_if_small(a);
  if (!a.judged) return factor_stably(flow, a);
  const Array sums = assume == Assume::gen ? column_sums(flow, a.matrix) : Array();
  Factors factors = factor_stably(flow, a);
  if (determinant(flow, factors).sign == 0.0) return factors;
  factors.condition = estimate_condition(flow, factors, a.scaling);
  if (may_be_badly_scaled(factors)) {
    factors.condition = std::min(factors.condition.real(), estimate_condition(flow, factors, {.cols = sums}));
  }
  return factors;
}

void warn_if_nearly_singular(Flow& flow, const Factors& factors) {
  const Array& a = factors.matrix;
  const double condition = factors.condition.real(), limit = condition_limit(a.type(), a.rows());
  if (condition <= limit / 10) return;
  const bool beyond = condition > limit;
  Warnings warnings(flow);
  warnings.add(a.name(), beyond ? " is singular to working precision in " : " is nearly singular in ",
               name_of(a.type()), ": its condition number is about ", roughly(condition),
               ", so its determinant may ", beyond ? "be zero." : "have few correct digits.");
}

Record logdet(Flow& flow, const Value& a, Assume assume, bool overwrite, bool check, bool check_finite,
              Pivoting pivoting) {
  require_matrix_or_factors(a, "logdet", assume);
  if (is_compressed(a)) return flow.invoke("compressed_logdet", {a}).record();
  if (is_sparse(a)) {
    require_positive_if_sparse(a, assume, "logdet");
    Record record = flow.invoke("sparse_logdet", {a, check}).record();
    return record.set("det", std::exp(record["logdet"].real()));
  }
  const Factors factors =
      factors_for_determinant(flow, a, assume, overwrite, {check, check_finite}, pivoting);
  const auto [sign, logarithm, value] = determinant(flow, factors);
  if (check && sign != 0.0 && !factors.condition.empty()) warn_if_nearly_singular(flow, factors);
  Record record = flow.record("logdet");
  record.set("sign", is_complex(factors.matrix.type()) ? Value(sign) : Value(sign.real()));
  record.set("logdet", logarithm);
  record.set("det", is_complex(factors.matrix.type()) ? Value(value) : Value(value.real()));
  return record;
}

TILEYARD_ROUTINE(
    logdet, .parameters = "A, assume=gen, overwrite=false, check=true, check_finite=true, pivoting=auto",
    .summary = "The determinant of a matrix or a factorisation, as a record of sign, logdet and det.");
TILEYARD_COMMAND(logdet, .parameters = {{"A", "The matrix, or a kept factorisation of it."}}, .result = "F",
                 .parts = {{.field = "sign", .kind = RoutineCommand::Part::Kind::number},
                           {.field = "logdet", .kind = RoutineCommand::Part::Kind::number}},
                 .sparse = RoutineCommand::Sparse::factored, .examples = {"K.npy --assume pos"});

}  // namespace
}  // namespace tileyard
