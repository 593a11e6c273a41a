// The largest singular triplets of any matrix.
#include <tileyard/routine.h>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/decompositions/svd.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/spectra/block_krylov.h"
#include "kernels/routines/solvers/spectra/dense_spectrum.h"
#include "kernels/routines/solvers/spectra/sparse_operators.h"

namespace tileyard {
namespace {

ScaledMatrix dense_operator(Flow& flow, const Array& given, const SpectrumRequest& request) {
  ArraySpec spec = working_spec(given);
  spec.tile_height = spec.tile_width = tile_for(shape_of(given, "svds"), request);
  spec.structure = given.structure();
  return {flow, conform(flow, given, spec), spec.tile_height, false};
}

Record svds(Flow& flow, const Value& given, Index k, double tol, Index max_iterations, Index seed, bool check,
            const Value& start, Index basis, bool residuals) {
  const SpectrumRequest request{
      "svds", true,     Which::largest, k, tol, max_iterations, seed, start.empty() ? Array() : start.array(),
      basis,  residuals};
  const Operator::Shape shape = shape_of(given, "svds");
  require_valid(flow, shape, request);
  if (!given.is_array() && !is_small(shape, request)) {
    Operator::Shape blocks = shape;
    blocks.tile = sparse_tile(shape);
    const SparseOperator a(flow, sparse::Matrix::of(given, "svds"), tile_for(blocks, request), false);
    return spectrum_record(flow, shape, request, block_krylov(flow, a, request), a.exponent);
  }
  const Array dense = as_dense(flow, given, "svds");
  if (check) require_finite(flow, dense);
  const ScaledMatrix a = dense_operator(flow, dense, request);
  return spectrum_record(flow, shape, request, dense_spectrum(flow, a, request), a.exponent);
}

double spectral_norm(Flow& flow, const Array& given, bool nuclear) {
  if (nuclear) return norm(flow, singular_triplets(flow, given, Vectors::none).values, Norm::one);
  if (given.rows() == 0 || given.cols() == 0) return 0;
  const SpectrumRequest request{
      .purpose = "norm", .singular = true, .which = Which::largest, .k = 1, .max_iterations = 300};
  const ScaledMatrix a = dense_operator(flow, given, request);
  return std::ldexp(flow.read(dense_spectrum(flow, a, request).values, 0, 0, 1.0), a.exponent);
}

TILEYARD_ROUTINE(spectral_norm, .parameters = "A, nuclear=false",
                 .summary = "What norm does for the largest singular value, or for the sum of all.");
TILEYARD_ROUTINE(
    svds,
    .parameters =
        "A, k=6, tol=0, max_iterations=300, seed=0, check=true, start=none, basis=0, residuals=true",
    .summary = "The k largest singular triplets, as a record of values, left, right and residuals.");
TILEYARD_COMMAND(svds,
                 .parameters = {{"A", "The matrix."},
                                {"k", "How many."},
                                {"tol", "Of each residual, relative to its value; 0 is working precision."},
                                {"max_iterations", "Fail after so many."},
                                {"seed", "Of the random starting vectors."},
                                {"start", "A starting vector."},
                                {"basis", "The fewest vectors in the basis; 0 is 8 blocks."},
                                {"residuals", "Leave the residuals out."}},
                 .result = "F",
                 .parts = {{"values", "The values.", RoutineCommand::Part::Kind::printed_array},
                           {"left", "The left vectors."},
                           {"right", "The right vectors."},
                           {"residuals", "The residual of each.", RoutineCommand::Part::Kind::printed_array}},
                 .sparse = RoutineCommand::Sparse::iterated,
                 .examples = {"data.csv -k 3 --values s.npy --left U.npy --right V.npy"});

}  // namespace
}  // namespace tileyard
