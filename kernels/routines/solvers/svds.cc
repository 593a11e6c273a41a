// The largest singular triplets of any matrix.
#include <tileyard/routine.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/solvers/basis.h"
#include "kernels/routines/solvers/block_krylov.h"
#include "kernels/routines/solvers/geqrf.h"
#include "kernels/routines/solvers/operands.h"
#include "kernels/routines/solvers/spectrum.h"

namespace tileyard {
namespace {

// A = Q R and R = Y Σ Vᴴ give U = Q Y. A wide matrix takes its adjoint's triplets, with the sides exchanged.
Spectrum dense_triplets(Flow& flow, const Array& a, Index k) {
  const bool wide = a.rows() < a.cols();
  const Index n = std::min(a.rows(), a.cols());
  const Array tall = flow.create(spec_beside(a, std::max(a.rows(), a.cols()), n, a.type()));
  assign(flow, a, tall, {.trans = wide ? Trans::c : Trans::n});
  const Reflectors q = qr_in_place(flow, tall);
  const Array r = small_matrix(flow, a, n, n), y = small_matrix(flow, a, n, k);
  assign(flow, economic_r(flow, q), r);

  Spectrum spectrum{.values = values_tile(flow, k), .right = small_matrix(flow, a, n, k)};
  flow.call(tile::ritz_triplets, r(0, 0), y(0, 0), spectrum.right(0, 0), spectrum.values(0, 0));
  spectrum.left = operand_for(flow, q, y);
  multiply_by_q(flow, q, false, spectrum.left);
  if (wide) std::swap(spectrum.left, spectrum.right);
  measure_directly(flow, spectrum, a);
  return spectrum;
}

Record svds(Flow& flow, const Array& given, Index k, double tol, Index max_iterations, Index seed,
            bool check) {
  const SpectrumRequest request{"svds", true, Which::largest, k, tol, max_iterations, seed};
  require_valid(given, request);
  if (check) require_finite(flow, given);
  ArraySpec spec = working_spec(given);
  spec.structure = given.structure();
  const Array a = conform(flow, given, spec);
  return spectrum_record(flow, a, request,
                         is_small(a, k) ? dense_triplets(flow, a, k) : block_krylov(flow, a, request));
}

TILEYARD_ROUTINE(
    svds, .parameters = "A, k=6, tol=0, max_iterations=300, seed=0, check=true",
    .summary = "The k largest singular triplets, as a record of values, left, right and residuals.");

}  // namespace
}  // namespace tileyard
