#include "kernels/routines/solvers/inputs/coefficients.h"

#include <cmath>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/solvers/diagonals/handles.h"

namespace tileyard {
namespace {

Coefficients laid_out(Flow& flow, const Array& a, ElementType type, Assume assume, bool overwrite) {
  ArraySpec spec = working_spec(a);
  spec.type = type;
  const bool half = assume == Assume::pos && a.structure() != Structure::full;
  if (half) spec.structure = Structure::symmetric;
  if (suits(a, spec)) return {a, assume, overwrite};
  if (!half) return {copy_as(flow, a, spec), assume, true};

  spec.structure = Structure::lower;
  const bool reused = overwrite && suits(a, spec);
  const Array lower = reused ? a : flow.create(spec);
  if (!reused) assign(flow, a, lower, {.trans = a.structure() == Structure::upper ? Trans::c : Trans::n});
  for (Index k = 0; is_complex(type) && k < lower.tile_rows(); ++k)
    flow.call(tile::make_diagonal_real, lower(k, k));
  flow.relabel(lower, Structure::symmetric, 2);
  return {lower, assume, true};
}

}  // namespace

// The scaling shows whether a matrix is finite, so a general one is searched only to name the element.
Coefficients coefficients(Flow& flow, const Array& a, ElementType type, Assume assume, bool overwrite,
                          Checks checks, std::string_view purpose, Pivoting pivoting) {
  require_square(a, purpose);
  if (checks.input && assume == Assume::pos) require_hermitian(flow, a);
  Coefficients result = laid_out(flow, a, type, assume, overwrite);
  result.pivoting = pivoting;
  if (!checks.answer) return result;
  result.scaling = scaling_of(flow, result);
  result.judged = std::isfinite(result.scaling.norm);
  if (checks.input && !result.judged) require_finite(flow, a);
  return result;
}

Scaling scaling_of(Flow& flow, const Coefficients& a) {
  if (a.judged) return a.scaling;
  return a.assume == Assume::pos ? hermitian_scaling(flow, a.matrix) : general_scaling(flow, a.matrix);
}

void require_matrix_or_factors(const Value& a, std::string_view purpose, Assume assume) {
  if (!a.is_array() && !a.is_record()) {
    throw invalid_input(purpose, " needs a matrix or a factorisation as its first argument");
  }
  if (a.is_record() && assume == Assume::pos && (a.record().kind() == "lu" || a.record().kind() == "qr")) {
    throw invalid_input(purpose, " cannot assume that the result of ", a.record().kind(),
                        " is positive definite: leave out the assumption, or give the matrix itself");
  }
}

void require_positive_if_sparse(const Value& a, Assume assume, std::string_view purpose) {
  if (assume == Assume::pos || !is_sparse(a) || a.record().kind() != kSparseMatrix) return;
  throw invalid_input(purpose,
                      " factors a sparse matrix by Cholesky only: tell it to assume pos if the matrix is ",
                      "positive definite, and otherwise load it as a dense one");
}

}  // namespace tileyard
