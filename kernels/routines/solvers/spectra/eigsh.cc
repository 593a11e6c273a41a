// A few eigenpairs of a Hermitian matrix, or of a pencil.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/spectra/block_krylov.h"
#include "kernels/routines/solvers/spectra/dense_spectrum.h"
#include "kernels/routines/solvers/spectra/pencils.h"
#include "kernels/routines/solvers/spectra/sparse_operators.h"
#include "kernels/routines/sparse/measures.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

std::optional<double> shift_of(const Value& sigma) {
  if (sigma.empty()) return std::nullopt;
  if (!sigma.is_number() || sigma.is_complex() || !std::isfinite(sigma.real()))
    throw invalid_input("sigma must be a finite real number");
  return sigma.real();
}

Record of_dense(Flow& flow, const Operator::Shape& shape, const Array& given, const SpectrumRequest& request,
                bool check) {
  ArraySpec spec = working_spec(given);
  spec.tile_height = spec.tile_width = tile_for(shape_of(given, "eigsh"), request);
  if (given.structure() == Structure::symmetric) spec.structure = Structure::symmetric;
  const Array matrix = conform(flow, given, spec);
  if (check) require_hermitian(flow, matrix);
  const ScaledMatrix a(flow, matrix, spec.tile_height, true);
  return spectrum_record(flow, shape, request, dense_spectrum(flow, a, request), a.exponent);
}

Record of_sparse(Flow& flow, const Operator::Shape& shape, const Value& given, const Value& mass,
                 std::optional<double> sigma, const SpectrumRequest& request, bool check) {
  const auto checked = [&](const Value& matrix) {
    const sparse::Matrix a = sparse::square_matrix(matrix, "eigsh");
    measure(flow, a, check);
    return converted(flow, a, shape.type);
  };
  const sparse::Matrix a = checked(given);
  Operator::Shape blocks = shape;
  blocks.tile = sparse_tile(shape);
  blocks.tile = tile_for(blocks, request);
  if (mass.empty() && !sigma) {
    const SparseOperator scaled(flow, a, blocks.tile, true);
    return spectrum_record(flow, shape, request, block_krylov(flow, scaled, request), scaled.exponent);
  }
  const std::optional<sparse::Matrix> m = mass.empty() ? std::nullopt : std::optional(checked(mass));
  return spectrum_record(flow, shape, request, sparse_pencil(flow, blocks, a, m, sigma, request, check), 0);
}

Record eigsh(Flow& flow, const Value& a, Index k, double tol, Which which, Index max_iterations, Index seed,
             bool check, const Value& start, Index basis, const Value& mass, const Value& given_sigma,
             bool residuals) {
  const std::optional<double> sigma = shift_of(given_sigma);
  const SpectrumRequest request{
      "eigsh",        false, sigma ? Which::largest : which,          k,     tol,
      max_iterations, seed,  start.empty() ? Array() : start.array(), basis, residuals};
  Operator::Shape shape = shape_of(a, "eigsh");
  if (a.is_array())
    require_square(a.array(), "eigsh");
  else
    sparse::square_matrix(a, "eigsh");
  if (!mass.empty()) {
    const Operator::Shape m = shape_of(mass, "the M of eigsh");
    if (m.rows != shape.rows || m.cols != shape.cols) {
      throw invalid_input("the shapes of ", shape.name, " (", shape.rows, " x ", shape.cols, ") and ", m.name,
                          " (", m.rows, " x ", m.cols, ") do not match");
    }
    shape.type = floating(shape.type, m.type);
  }
  require_valid(flow, shape, request);
  if (!a.is_array() && !mass.is_array() && (sigma || !is_small(shape, request)))
    return of_sparse(flow, shape, a, mass, sigma, request, check);
  const Array dense = as_dense(flow, a, "eigsh");
  if (mass.empty() && !sigma) return of_dense(flow, shape, dense, request, check);
  const Array m = mass.empty() ? Array() : as_dense(flow, mass, "eigsh");
  return spectrum_record(flow, shape, request, dense_pencil(flow, dense, m, sigma, request, check), 0);
}

TILEYARD_ROUTINE(
    eigsh,
    .parameters =
        "A, k=6, tol=0, which=largest, max_iterations=300, seed=0, check=true, start=none, basis=0, "
        "M=none, sigma=none, residuals=true",
    .summary = "A few eigenpairs of a Hermitian matrix, as a record of values, vectors and residuals.");
TILEYARD_COMMAND(eigsh,
                 .parameters = {{"A", "The matrix."},
                                {"which", "Which end of the spectrum."},
                                {"k", "How many."},
                                {"tol", "Of each residual, relative to its value; 0 is working precision."},
                                {"max_iterations", "Fail after so many."},
                                {"seed", "Of the random starting vectors."},
                                {"start", "A starting vector."},
                                {"basis", "The fewest vectors in the basis; 0 is 8 blocks."},
                                {"M", "A positive definite mass matrix, for A v = w M v."},
                                {"sigma",
                                 "The values nearest to this. For a sparse matrix, it must lie below all."},
                                {"residuals", "Leave the residuals out."}},
                 .result = "F",
                 .parts = {{"values", "The values.", RoutineCommand::Part::Kind::printed_array},
                           {"vectors", "The eigenvectors, in columns."},
                           {"residuals", "The residual of each.", RoutineCommand::Part::Kind::printed_array}},
                 .sparse = RoutineCommand::Sparse::iterated,
                 .if_not_positive =
                     "M must be positive definite, or semidefinite with --sparse and --sigma. For a sparse "
                     "matrix, --sigma must lie below every eigenvalue.",
                 .examples = {"K.mtx --M M.mtx -k 4 --sigma 0",
                              "@K -k 10 --which smallest --values w.npy --vectors V.npy"});

}  // namespace
}  // namespace tileyard
