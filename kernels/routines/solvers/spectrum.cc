#include "kernels/routines/solvers/spectrum.h"

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/promotion.h"
#include "kernels/routines/solvers/scaling.h"

namespace tileyard {

void require_valid(const Array& a, const SpectrumRequest& request) {
  const Index most = std::min(a.rows(), a.cols());
  if (request.k < 1 || request.k > most) {
    throw invalid_input(request.purpose, " needs a k of at least 1 and at most ", most, " for ", describe(a),
                        ", not ", request.k);
  }
  if (!(request.tol >= 0))
    throw invalid_input(request.purpose, " needs a tol of 0 or more, not ", request.tol);
  if (request.max_iterations < 1)
    throw invalid_input(request.purpose, " needs a max_iterations of 1 or more");
}

Array values_tile(Flow& flow, Index count) {
  return flow.create(
      {.rows = count + 1, .cols = 1, .tile_height = count + 1, .distribution = Distribution::single});
}

void measure(Flow& flow, Spectrum& spectrum, const Array& product) {
  for (Index i = 0; i < product.tile_rows(); ++i) {
    flow.call(tile::ritz_residual, spectrum.values(0, 0), spectrum.right(i, 0), product(i, 0));
  }
  spectrum.residuals = column_norms(flow, product);
}

void measure_directly(Flow& flow, Spectrum& spectrum, const Array& a) {
  const Index tile = square_tiled(a).tile_height, k = spectrum.right.cols();
  const ArraySpec spec{.rows = a.cols(), .cols = k, .type = a.type(), .tile_height = tile, .tile_width = k};
  const Array product = flow.create(spec);
  multiply_add(flow, 1, a, Trans::c, spectrum.left, Trans::n, 0, product);
  spectrum.right = copy_as(flow, spectrum.right, spec);
  measure(flow, spectrum, product);
}

Record spectrum_record(Flow& flow, const Array& a, const SpectrumRequest& request, const Spectrum& spectrum) {
  const Index tile = square_tiled(a).tile_height;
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
