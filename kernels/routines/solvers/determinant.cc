#include "kernels/routines/solvers/determinant.h"

#include <tileyard/routine.h>

#include <array>

#include "kernels/routines/diagonal.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/tile/solvers/handles.h"

namespace tileyard {

// det A = (∏ l_ii)², or ± ∏ u_ii with a change of sign for each interchange.
Determinant determinant(Flow& flow, const Factors& factors) {
  if (factors.matrix.rows() == 0) return {1, 0};
  const Array elements = diagonal(flow, factors.matrix);
  const Array pivots = factors.is_cholesky() ? flow.create({.rows = 0, .cols = 1, .type = ElementType::int64})
                                             : factors.pivots;
  const Array result = flow.create({.rows = 3, .cols = 1, .tile_height = 3});
  flow.call(tile::log_product, elements(all_rows(elements), 0), pivots(all_rows(pivots), 0), result(0, 0));
  std::array<double, 3> parts{1, 0, 0};
  flow.read<double>(result, 0, 0, parts);
  return {{parts[0], parts[1]}, factors.is_cholesky() ? 2 * parts[2] : parts[2]};
}

namespace {

Record logdet(Flow& flow, const Value& a, Assume assume, bool overwrite, bool check) {
  require_matrix_or_factors(a, "logdet");
  const Factors factors =
      a.is_record() ? factors_of(a.record(), "logdet")
                    : factor_unscaled(flow, coefficients(flow, a.array(), floating(a.array().type()), assume,
                                                         overwrite, check, "logdet"));
  const auto [sign, logarithm] = determinant(flow, factors);
  Record record = flow.record("logdet");
  record.set("sign", is_complex(factors.matrix.type()) ? Value(sign) : Value(sign.real()));
  record.set("logdet", logarithm);
  return record;
}

TILEYARD_ROUTINE(
    logdet, .parameters = "A, assume=gen, overwrite=false, check=true",
    .summary = "The determinant of a matrix or a factorisation, as a record of sign and logdet.");

}  // namespace
}  // namespace tileyard
