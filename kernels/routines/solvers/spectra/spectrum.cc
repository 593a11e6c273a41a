#include "kernels/routines/solvers/spectra/spectrum.h"

#include <cmath>
#include <limits>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/lapack/lapack.h"

namespace tileyard {
namespace {

void require_valid_start(Flow& flow, const Array& a, const SpectrumRequest& request) {
  const Array& start = request.start;
  if (start.rows() != a.cols() || start.cols() != 1) {
    throw invalid_input(request.purpose, " needs a starting vector of ", a.cols(), " elements for ",
                        describe(a), ", not ", describe(start));
  }
  if (is_complex(start.type()) && !is_complex(a.type()))
    throw invalid_input(a.name(), " is real, so the starting vector ", start.name(), " cannot be complex");
  require_finite(flow, start);
}

// Brings the values and the residuals back to the scale of the given matrix.
void undo_scaling(Flow& flow, const ScaledMatrix& a, const SpectrumRequest& request,
                  const Spectrum& spectrum) {
  if (a.exponent() == 0) return;
  const ElementType type = real_type(a.unscaled().type());
  const double most =
      is_single(type) ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  std::vector<double> values(request.k);
  flow.read<double>(spectrum.values, 0, 0, values);
  if (std::ranges::any_of(values, [&](double x) { return std::ldexp(std::abs(x), a.exponent()) > most; })) {
    throw invalid_input(a.unscaled().name(), " has ", request.singular ? "a singular value" : "an eigenvalue",
                        " that is too large for ", name_of(type), ": scale the matrix down");
  }
  for (const Array& numbers : {spectrum.values, spectrum.residuals})
    flow.call(tile::scal, numbers(0, 0), std::ldexp(1.0, a.exponent()));
}

}  // namespace

void require_valid(Flow& flow, const Array& a, const SpectrumRequest& request) {
  const Index most = std::min(a.rows(), a.cols());
  if (request.k < 1 || request.k > most) {
    throw invalid_input(request.purpose, " needs a k of at least 1 and at most ", most, " for ", describe(a),
                        ", not ", request.k);
  }
  if (!(request.tol >= 0))
    throw invalid_input(request.purpose, " needs a tol of 0 or more, not ", request.tol);
  if (request.max_iterations < 1)
    throw invalid_input(request.purpose, " needs at least 1 iteration, not ", request.max_iterations);
  if (request.basis < 0 || request.basis > most) {
    throw invalid_input(request.purpose, " cannot have a basis of ", request.basis, " vectors for ",
                        describe(a));
  }
  if (!request.start.empty()) require_valid_start(flow, a, request);
}

Spectrum spectrum_of_tile(Flow& flow, const Array& h, const SpectrumRequest& request, Index count,
                          Index known, const Array& sizes) {
  const Index n = h.rows(), workspace = lapack::spectrum_workspace(n, request.singular);
  if (workspace > std::numeric_limits<int>::max()) {
    throw invalid_input(request.purpose, " would need a dense problem of order ", n,
                        ", which is too large for LAPACK: ask for a smaller k");
  }
  const Array all = small_matrix(flow, h, n, request.singular ? 2 * n : n);
  const Array work = small_matrix(flow, h, workspace, 1);
  Spectrum found{
      .values = flow.create(
          {.rows = count + 1, .cols = 1, .tile_height = count + 1, .distribution = Distribution::single}),
      .right = small_matrix(flow, h, n, count)};
  found.left = request.singular ? small_matrix(flow, h, n, count) : found.right;
  const ty_tile_range known_sizes = sizes.empty() ? found.values(Span{0, 0}, 0) : sizes(0, 0);
  if (request.singular) {
    flow.call(tile::ritz_triplets, h(0, 0), found.left(0, 0), found.right(0, 0), found.values(0, 0),
              all(0, 0), work(0, 0), known_sizes, known);
  } else {
    flow.call(tile::ritz_pairs, h(0, 0), found.right(0, 0), found.values(0, 0), all(0, 0), work(0, 0),
              known_sizes, request.which, request.k, known);
  }
  return found;
}

void measure(Flow& flow, Spectrum& spectrum, const Array& product) {
  for (Index i = 0; i < product.tile_rows(); ++i) {
    flow.call(tile::ritz_residual, spectrum.values(0, 0), spectrum.right(i, 0), product(i, 0));
  }
  spectrum.residuals = column_norms(flow, product);
}

void measure_directly(Flow& flow, Spectrum& spectrum, const ScaledMatrix& a) {
  for (Array* vectors : {&spectrum.left, &spectrum.right})
    *vectors = conform(flow, *vectors, a.block_spec(vectors->rows(), vectors->cols()));
  measure(flow, spectrum, a.times(Trans::c, spectrum.left));
}

Record spectrum_record(Flow& flow, const ScaledMatrix& scaled, const SpectrumRequest& request,
                       const Spectrum& spectrum, Index tile) {
  undo_scaling(flow, scaled, request, spectrum);
  const Array& a = scaled.unscaled();
  const auto numbers = [&](const Array& all) {
    return copy_as(
        flow, all,
        {.rows = request.k, .cols = 1, .type = real_type(a.type()), .tile_height = tile, .dimensions = 1});
  };
  const auto vectors = [&](const Array& all) {
    return copy_as(flow, all, {.rows = all.rows(), .cols = request.k, .type = a.type(), .tile_height = tile});
  };
  Record record = flow.record(request.purpose);
  record.set("values", numbers(spectrum.values));
  if (request.singular) record.set("left", vectors(spectrum.left));
  record.set(request.singular ? "right" : "vectors", vectors(spectrum.right));
  record.set("residuals", numbers(spectrum.residuals));
  return record;
}

}  // namespace tileyard
