#include "kernels/routines/solvers/spectra/dense_spectrum.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/solvers/decompositions/eigh.h"
#include "kernels/routines/solvers/decompositions/svd.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/routines/solvers/spectra/block_krylov.h"

namespace tileyard {
namespace {

// A matrix is graded if its largest element exceeds its small lines by this factor.
constexpr double kGraded = 1024;
// Up to this order, one task finds the small eigenvalues of a graded matrix by Jacobi's method.
constexpr Index kMostRotated = 256;

// How long to iterate before the direct method takes over. Both together stay below twice its time.
Index cycles_to_try(const Operator::Shape& a, const SpectrumRequest& request) {
  if (is_small(a, request) || (!request.singular && request.k > a.rows / 100)) return 0;
  const auto m = static_cast<double>(std::max(a.rows, a.cols)),
             n = static_cast<double>(std::min(a.rows, a.cols));
  const double direct = request.singular ? 3 * m * n * n + 2 * n * n * n : 2 * n * n * n;
  const auto cycles = static_cast<Index>(0.7 * direct / cycle_flops(a, request));
  return cycles < 2 ? 0 : std::min(cycles, request.max_iterations);
}

Spectrum by_direct_method(Flow& flow, const ScaledMatrix& a, const SpectrumRequest& request) {
  flow.report("method", "direct");
  Spectrum found;
  if (request.singular) {
    const Triplets triplets = singular_triplets(flow, a.unscaled(), Vectors::economic, request.k);
    found = {triplets.values, triplets.left, triplets.right};
  } else {
    StandardForm form(flow, a.unscaled(), {}, Pencil::a_over_b, false, request.purpose);
    const Eigenpairs pairs =
        eigenpairs(flow, a.unscaled(), form, true, [&](const Decomposition&) { return choice_for(request); });
    found = {pairs.values, pairs.vectors, pairs.vectors};
  }
  found.values = copy_as(flow, found.values, values_spec(request.k));
  scale_columns(flow, {}, Scale::divide, found.values, a.exponent);
  return found;
}

Spectrum by_rotations(Flow& flow, const ScaledMatrix& a, const SpectrumRequest& request) {
  const Array whole = small_matrix(flow, a.unscaled(), a.shape.rows, a.shape.rows);
  assign(flow, a.unscaled(), whole);
  scale_columns(flow, {}, Scale::divide, whole, a.exponent);
  Spectrum found = spectrum_of_tile(flow, whole, request, request.k);
  measure_directly(flow, found, a);
  return found;
}

// The largest of the residuals, each relative to its value or, if that is larger, to `floor`. It waits.
double worst_residual(Flow& flow, const Spectrum& spectrum, Index k, double floor) {
  const std::vector<double> values = first_numbers(flow, spectrum.values, k);
  const std::vector<double> residuals = first_numbers(flow, spectrum.residuals, k);
  double worst = 0;
  for (Index j = 0; j < k && !flow.surveying(); ++j) {
    if (residuals[j] > 0) worst = std::max(worst, residuals[j] / std::max(std::abs(values[j]), floor));
  }
  return worst;
}

}  // namespace

Choice choice_for(const SpectrumRequest& request) {
  if (request.which == Which::magnitude) return {0, request.k, Order::farthest};
  return {0, request.k, request.which == Which::largest ? Order::reversed : Order::as_found};
}

// The errors of the direct method are small beside the largest element. If the matrix is graded, they may
// swamp the wanted values, which the iteration can still find.
Spectrum dense_spectrum(Flow& flow, const ScaledMatrix& a, const SpectrumRequest& request) {
  const Index cycles = cycles_to_try(a.shape, request);
  if (cycles > 0) {
    if (std::optional<Spectrum> found = try_block_krylov(flow, a, request, cycles)) return *found;
  }
  Spectrum direct = by_direct_method(flow, a, request);
  const double line = a.small_line(request.singular);
  const bool graded = std::ldexp(norm(flow, a.unscaled(), Norm::max), -a.exponent) > kGraded * line;
  if (graded || request.residuals) measure_directly(flow, direct, a);
  if (!graded) return direct;
  if (worst_residual(flow, direct, request.k, line) <= std::max(request.tol, attainable(a.shape)))
    return direct;

  const bool usable = worst_residual(flow, direct, request.k, line) <= std::sqrt(epsilon(a.shape.type));
  if (!request.singular && a.shape.rows <= kMostRotated && is_small(a.shape, request))
    return by_rotations(flow, a, request);
  if (!is_small(a.shape, request)) {
    if (!usable) return block_krylov(flow, a, request);
    if (std::optional<Spectrum> found = try_block_krylov(flow, a, request, request.max_iterations))
      return *found;
    flow.report("method", "direct");
  }
  if (usable || request.singular) return direct;
  throw swamped(a.shape);
}

Error swamped(const Operator::Shape& a) {
  return {
      Reason::not_converged,
      concat("the rows of ", a.name, " differ so much in size that rounding swamps the wanted eigenvalues. ",
             "Remove the rows and columns with penalties, ask for fewer values, or give a sparse matrix and "
             "a sigma.")};
}

}  // namespace tileyard
