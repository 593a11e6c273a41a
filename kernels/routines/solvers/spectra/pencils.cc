#include "kernels/routines/solvers/spectra/pencils.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/cholesky.h"
#include "kernels/routines/elements/norm.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solve_triangular.h"
#include "kernels/routines/solvers/decompositions/eigh.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/range.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/routines/solvers/spectra/block_krylov.h"
#include "kernels/routines/solvers/spectra/dense_spectrum.h"
#include "kernels/routines/solvers/spectra/sparse_operators.h"
#include "kernels/routines/sparse/product.h"

namespace tileyard {
namespace {

// Sets the residuals of A V and M V, in these blocks. The first is overwritten.
void measure_pencil(Flow& flow, Spectrum& spectrum, const ArraySpec& block, const Array& av,
                    const Array& mv) {
  Spectrum weighted{.values = spectrum.values, .right = conform(flow, mv, block)};
  measure(flow, weighted, conform(flow, av, block));
  spectrum.residuals = weighted.residuals;
}

// V L⁻ᴴ, where Vᴴ M V = L Lᴴ. So each column loses what it had of the more dominant ones before it.
Array orthonormal_in(Flow& flow, const Operator& m, const Array& v) {
  const Array gram = small_matrix(flow, v, v.cols(), v.cols());
  multiply_add(flow, 1, v, Trans::c, m.times(Trans::n, v), Trans::n, 0, gram);
  ArraySpec spec = gram.spec();
  spec.structure = Structure::lower;
  spec.name = concat(m.shape.name, ", projected on the modes,");
  const Array l = copy_as(flow, gram, spec);
  cholesky_in_place(flow, l);
  set_all(flow, gram, 0, 1);
  solve_triangular_in_place(flow, l, gram, Uplo::lower, Trans::c);
  Array x = flow.create(v.spec());
  multiply_add(flow, 1, v, Trans::n, gram, Trans::n, 0, x);
  return x;
}

// Lumped masses may be zero, so what is factored is a little larger.
void require_semidefinite(Flow& flow, const sparse::Matrix& m) {
  const double shift = 64 * epsilon(m.data.type()) * norm(flow, m.data, Norm::max);
  sparse::Factor::of(flow, sum(flow, m, shift, identity_like(flow, m)));
}

// Adding sigma M would round the digits of A away.
void require_near(Flow& flow, const sparse::Matrix& a, const Operator& m, double sigma) {
  constexpr double kFarthest = 16;
  const double largest = norm(flow, a.data, Norm::max), mass = std::ldexp(m.small_line(false), m.exponent);
  if (flow.surveying() || largest == 0 || std::isinf(mass) || -sigma * mass <= kFarthest * largest) return;
  throw invalid_input("a sigma of ", sigma, " is so far below the eigenvalues of ", a.name,
                      " that rounding would swamp them: give one nearer to them, and above ",
                      -kFarthest * largest / mass);
}

// Where the basis of an iteration would fill the space, the operator becomes a dense matrix.
Spectrum by_filling_out(Flow& flow, const Operator& a, const SpectrumRequest& request) {
  const Array identity = flow.create(a.block_spec(a.shape.rows, a.shape.rows));
  set_all(flow, identity, 0, 1);
  const Array dense =
      copy_as(flow, a.times(Trans::n, identity),
              {.rows = a.shape.rows, .cols = a.shape.rows, .type = a.shape.type, .name = a.shape.name});
  StandardForm form(flow, dense, {}, Pencil::a_over_b, false, request.purpose);
  flow.report("method", "direct");
  const Eigenpairs pairs =
      eigenpairs(flow, dense, form, true, [&](const Decomposition&) { return choice_for(request); });
  return {.values = pairs.values, .right = pairs.vectors};
}

// Each unknown without mass has an infinite eigenvalue, whose reciprocal comes out as rounding.
void require_finite_modes(Flow& flow, const sparse::Matrix& m, const Array& reciprocals, Index k) {
  const std::vector<double> found = first_numbers(flow, reciprocals, k);
  const Index finite =
      std::ranges::count_if(found, [&](double x) { return x > 4 * epsilon(m.data.type()) * found[0]; });
  if (finite == k || flow.surveying()) return;
  throw invalid_input("only ", finite, " of the ", k,
                      " eigenvalues can be told from infinity: the others have no mass in ", m.name,
                      ", or sigma is too near to the lowest");
}

}  // namespace

Spectrum dense_pencil(Flow& flow, const Array& a, const Array& m, std::optional<double> sigma,
                      const SpectrumRequest& request, bool check) {
  flow.report("method", "direct");
  StandardForm form(flow, a, m.empty() ? Value() : Value(m), Pencil::a_over_b, check, request.purpose);
  const Eigenpairs pairs = eigenpairs(flow, a, form, true, [&](const Decomposition&) {
    return sigma ? Choice{0, request.k, Order::nearest, std::ldexp(*sigma, -form.exponent())}
                 : choice_for(request);
  });
  ArraySpec spec = working_spec(a);
  spec.type = form.type();
  if (a.structure() == Structure::symmetric) spec.structure = Structure::symmetric;
  const ScaledMatrix scaled(flow, conform(flow, a, spec), spec.tile_height, true);
  const ArraySpec block = scaled.block_spec(a.rows(), request.k);
  Spectrum found{.values = copy_as(flow, pairs.values, values_spec(request.k)),
                 .right = conform(flow, pairs.vectors, block)};
  const Array product = scaled.times(Trans::n, found.right), weighted = form.times_b(found.right);
  scale_columns(flow, {}, Scale::multiply, product, scaled.exponent);
  const std::vector<double> sizes = first_numbers(flow, column_norms(flow, product), request.k);
  const std::vector<double> lengths = first_numbers(flow, column_norms(flow, found.right), request.k);
  measure_pencil(flow, found, block, product, weighted);

  const double line = std::ldexp(scaled.small_line(false), scaled.exponent);
  const std::vector<double> residuals = first_numbers(flow, found.residuals, request.k);
  for (Index j = 0; j < request.k && !flow.surveying(); ++j) {
    if (residuals[j] > std::sqrt(epsilon(spec.type)) * std::max(sizes[j], line * lengths[j]))
      throw swamped(scaled.shape);
  }
  return found;
}

Spectrum sparse_pencil(Flow& flow, const Operator::Shape& shape, const sparse::Matrix& a,
                       const std::optional<sparse::Matrix>& given_m, std::optional<double> sigma,
                       SpectrumRequest request, bool check) {
  const sparse::Matrix m = given_m ? *given_m : identity_like(flow, a);
  if (sigma && given_m && check) require_semidefinite(flow, m);
  sparse::Matrix b = !sigma ? m : *sigma == 0 ? a : sum(flow, a, -*sigma, m);
  if (sigma && *sigma != 0) b.name = concat(a.name, " - sigma", given_m ? " " + m.name : "");
  const int b_exponent = exponent_to_remove(flow, b.data);
  const SparseOperator middle(flow, sigma ? m : a, shape.tile, true);
  if (sigma && *sigma < 0) require_near(flow, a, middle, *sigma);
  const SparsePencil pencil(flow, middle, sparse::Factor::of(flow, scaled_down(flow, b, b_exponent)),
                            b_exponent);
  // The values of the pencil of M and A - sigma M are 1 / (λ - sigma).
  if (sigma) request.which = Which::largest;
  const Spectrum reduced =
      is_small(shape, request) ? by_filling_out(flow, pencil, request) : block_krylov(flow, pencil, request);
  if (sigma) require_finite_modes(flow, m, reduced.values, request.k);

  const ArraySpec block = pencil.block_spec(a.rows, request.k);
  Spectrum found{.values = copy_as(flow, reduced.values, values_spec(request.k)),
                 .right = pencil.vectors(copy_as(flow, reduced.right, block))};
  scale_columns(flow, {}, Scale::multiply, found.values, pencil.exponent);
  if (sigma) {
    const Value distances = flow.invoke("divide", {1.0, found.values});
    found.values = conform(flow, flow.invoke("add", {distances, *sigma}).array(), values_spec(request.k));
    found.right = orthonormal_in(flow, middle, found.right);
  }
  scale_columns(flow, {}, Scale::divide, found.right, (sigma ? middle.exponent : b_exponent) / 2);
  if (request.residuals)
    measure_pencil(flow, found, block, sparse::multiply(flow, a, found.right),
                   sparse::multiply(flow, m, found.right));
  return found;
}

}  // namespace tileyard
