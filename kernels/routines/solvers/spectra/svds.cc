// The largest singular triplets of any matrix.
#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/routines/solvers/spectra/block_krylov.h"
#include "kernels/routines/solvers/spectra/spectrum.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {
namespace {

// A = Q R and R = Y Σ Vᴴ give U = Q Y. A wide matrix takes its adjoint's triplets, with the sides exchanged.
Spectrum dense_triplets(Flow& flow, const ScaledMatrix& scaled, const SpectrumRequest& request) {
  const Array& a = scaled.unscaled();
  const bool wide = a.rows() < a.cols();
  const Index n = std::min(a.rows(), a.cols());
  const Array tall = flow.create(spec_beside(a, std::max(a.rows(), a.cols()), n, a.type()));
  assign(flow, a, tall, {.trans = wide ? Trans::c : Trans::n});
  scaled.scale(tall);
  const Reflectors q = qr_in_place(flow, tall);
  const Array r = small_matrix(flow, a, n, n);
  assign(flow, economic_r(flow, q), r);

  Spectrum spectrum = spectrum_of_tile(flow, r, request, request.k);
  spectrum.left = operand_for(flow, q, spectrum.left);
  multiply_by_q(flow, q, false, spectrum.left);
  if (wide) std::swap(spectrum.left, spectrum.right);
  measure_directly(flow, spectrum, scaled);
  return spectrum;
}

Record svds(Flow& flow, const Array& given, Index k, double tol, Index max_iterations, Index seed, bool check,
            const Value& start, Index basis) {
  const SpectrumRequest request{
      "svds", true, Which::largest, k, tol, max_iterations, seed, start.empty() ? Array() : start.array(),
      basis};
  require_valid(flow, given, request);
  if (check) require_finite(flow, given);
  ArraySpec spec = working_spec(given);
  spec.tile_height = spec.tile_width = tile_for(given, request);
  spec.structure = given.structure();
  const ScaledMatrix a(flow, conform(flow, given, spec), spec.tile_height, false);
  const Spectrum spectrum =
      is_small(given, request) ? dense_triplets(flow, a, request) : block_krylov(flow, a, request);
  return spectrum_record(flow, a, request, spectrum, square_tiled(given).tile_height);
}

TILEYARD_ROUTINE(
    svds, .parameters = "A, k=6, tol=0, max_iterations=300, seed=0, check=true, start=none, basis=0",
    .summary = "The k largest singular triplets, as a record of values, left, right and residuals.");
TILEYARD_COMMAND(svds,
                 .parameters = {{"A", "The matrix."},
                                {"k", "How many."},
                                {"tol", "Of each residual, relative to its value; 0 is working precision."},
                                {"max_iterations", "Fail after so many."},
                                {"seed", "Of the random starting vectors."},
                                {"start", "A starting vector."},
                                {"basis", "The fewest vectors in the basis; 0 is 8 blocks."}},
                 .result = "F",
                 .parts = {{"values", "The values.", RoutineCommand::Part::Kind::printed_array},
                           {"left", "The left vectors."},
                           {"right", "The right vectors."},
                           {"residuals", "The residual of each.", RoutineCommand::Part::Kind::printed_array}},
                 .examples = {"data.csv -k 3 --values s.npy --left U.npy --right V.npy"});

}  // namespace
}  // namespace tileyard
