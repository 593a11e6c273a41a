// A few eigenpairs of a Hermitian matrix.
#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/routines/solvers/spectra/block_krylov.h"
#include "kernels/routines/solvers/spectra/spectrum.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {
namespace {

Spectrum dense_eigenpairs(Flow& flow, const ScaledMatrix& scaled, const SpectrumRequest& request) {
  const Array& a = scaled.unscaled();
  const Array whole = small_matrix(flow, a, a.rows(), a.rows());
  assign(flow, a, whole);
  scaled.scale(whole);
  Spectrum spectrum = spectrum_of_tile(flow, whole, request, request.k);
  measure_directly(flow, spectrum, scaled);
  return spectrum;
}

Record eigsh(Flow& flow, const Array& given, Index k, double tol, Which which, Index max_iterations,
             Index seed, bool check, const Value& start, Index basis) {
  const SpectrumRequest request{
      "eigsh", false, which, k, tol, max_iterations, seed, start.empty() ? Array() : start.array(), basis};
  require_square(given, "eigsh");
  require_valid(flow, given, request);
  ArraySpec spec = working_spec(given);
  spec.tile_height = spec.tile_width = tile_for(given, request);
  if (given.structure() == Structure::symmetric) spec.structure = Structure::symmetric;
  const Array matrix = conform(flow, given, spec);
  if (check) require_hermitian(flow, matrix);
  const ScaledMatrix a(flow, matrix, spec.tile_height, true);
  const Spectrum spectrum =
      is_small(given, request) ? dense_eigenpairs(flow, a, request) : block_krylov(flow, a, request);
  return spectrum_record(flow, a, request, spectrum, square_tiled(given).tile_height);
}

TILEYARD_ROUTINE(
    eigsh,
    .parameters = "A, k=6, tol=0, which=largest, max_iterations=300, seed=0, check=true, start=none, basis=0",
    .summary = "A few eigenpairs of a Hermitian matrix, as a record of values, vectors and residuals.");
TILEYARD_COMMAND(eigsh,
                 .parameters = {{"A", "The matrix."},
                                {"which", "Which end of the spectrum."},
                                {"k", "How many."},
                                {"tol", "Of each residual, relative to its value; 0 is working precision."},
                                {"max_iterations", "Fail after so many."},
                                {"seed", "Of the random starting vectors."},
                                {"start", "A starting vector."},
                                {"basis", "The fewest vectors in the basis; 0 is 8 blocks."}},
                 .result = "F",
                 .parts = {{"values", "The values.", RoutineCommand::Part::Kind::printed_array},
                           {"vectors", "The eigenvectors, in columns."},
                           {"residuals", "The residual of each.", RoutineCommand::Part::Kind::printed_array}},
                 .examples = {"K.mtx -k 4", "@K -k 10 --which smallest --values w.npy --vectors V.npy"});

}  // namespace
}  // namespace tileyard
