// A few eigenpairs of a Hermitian matrix.
#include <tileyard/routine.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/basis.h"
#include "kernels/routines/solvers/block_krylov.h"
#include "kernels/routines/solvers/factors.h"
#include "kernels/routines/solvers/spectrum.h"

namespace tileyard {
namespace {

Spectrum dense_eigenpairs(Flow& flow, const Array& a, const SpectrumRequest& request) {
  const Array whole = small_matrix(flow, a, a.rows(), a.rows());
  assign(flow, a, whole);
  const Array vectors = small_matrix(flow, a, a.rows(), request.k);
  Spectrum spectrum{.values = values_tile(flow, request.k), .left = vectors, .right = vectors};
  flow.call(tile::ritz_pairs, whole(0, 0), vectors(0, 0), spectrum.values(0, 0), request.which);
  measure_directly(flow, spectrum, a);
  return spectrum;
}

Record eigsh(Flow& flow, const Array& given, Index k, double tol, Which which, Index max_iterations,
             Index seed, bool check) {
  const SpectrumRequest request{"eigsh", false, which, k, tol, max_iterations, seed};
  require_square(given, "eigsh");
  require_valid(given, request);
  const Array a =
      coefficients(flow, given, floating(given.type()), Assume::pos, false, check, "eigsh").matrix;
  return spectrum_record(
      flow, a, request, is_small(a, k) ? dense_eigenpairs(flow, a, request) : block_krylov(flow, a, request));
}

TILEYARD_ROUTINE(
    eigsh, .parameters = "A, k=6, tol=0, which=largest, max_iterations=300, seed=0, check=true",
    .summary = "k eigenpairs of a Hermitian matrix, as a record of values, vectors and residuals.");

}  // namespace
}  // namespace tileyard
