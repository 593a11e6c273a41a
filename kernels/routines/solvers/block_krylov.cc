#include "kernels/routines/solvers/block_krylov.h"

#include <cmath>
#include <optional>

#include "kernels/routines/conform.h"
#include "kernels/routines/fill.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/basis.h"
#include "kernels/routines/solvers/condition.h"
#include "kernels/routines/solvers/operands.h"

namespace tileyard {
namespace {

constexpr Index kFewestBlocks = 4;
constexpr Index kMostBlocks = 8;

// The spare columns widen the gap that sets the rate, and a narrow product is bound by memory anyway.
Index block_width(Index k) { return (k + std::max<Index>(4, k / 4) + 7) / 8 * 8; }

// The basis fills at most half of the space.
Index block_count(const Array& a, Index k) {
  return std::min(kMostBlocks, std::min(a.rows(), a.cols()) / (2 * block_width(k)));
}

// One restart cycle. With X the Ritz vectors so far and P the last step taken, as in LOBPCG:
//   eigenpairs   V = orth[X, A X, A² X, ..., P],             U = V
//   triplets     V = orth[X, Aᴴ A X, (Aᴴ A)² X, ..., P],     U = orth(A V)
//   H = Uᴴ A V = Yₗ Θ Yᵣᴴ,   left = U Yₗ,   X = V Yᵣ.
// P keeps the momentum that a plain restart loses, which matters on clustered spectra. Every product is made
// afresh, so rounding does not build up over the cycles. The routine's flow owns it.
class Cycle {
 public:
  Cycle(Flow& flow, const Array& a, const SpectrumRequest& request)
      : flow_(flow),
        a_(a),
        which_(request.which),
        width_(block_width(request.k)),
        blocks_(block_count(a, request.k)),
        v_(flow, block_spec(a.cols()), blocks_, request.seed),
        products_(flow.create(v_.columns().spec())),
        x_(flow.create(block_spec(a.cols()))) {
    if (request.singular) u_.emplace(flow, block_spec(a.rows()), blocks_, ~request.seed);
    fill(flow, InPlace(x_), Pattern::normal, request.seed);
  }

  // The next call overwrites the vectors.
  Spectrum run() {
    expand();
    const Index order = blocks_ * width_;
    const Array h = small_matrix(flow_, a_, order, order);
    multiply_add(flow_, 1, products_, Trans::c, v_.columns(), Trans::n, 0, h);
    Spectrum found{.values = values_tile(flow_, width_)};
    const Array right = small_matrix(flow_, a_, order, width_);
    const Array left = u_ ? small_matrix(flow_, a_, order, width_) : right;
    if (u_) {
      flow_.call(tile::ritz_triplets, h(0, 0), left(0, 0), right(0, 0), found.values(0, 0));
    } else {
      flow_.call(tile::ritz_pairs, h(0, 0), right(0, 0), found.values(0, 0), which_);
    }
    found.right = x_ = times(v_.columns(), Trans::n, right);
    found.left = u_ ? times(u_->columns(), Trans::n, left) : x_;
    measure(flow_, found, times(products_, Trans::n, left));

    const Array step = small_matrix(flow_, a_, order, width_);
    flow_.call(tile::ritz_direction, right(0, 0), step(0, 0));
    p_ = times(v_.columns(), Trans::n, step);
    return found;
  }

 private:
  ArraySpec block_spec(Index rows) const {
    ArraySpec spec = spec_beside(a_, rows, width_, a_.type());
    spec.distribution = Distribution::row_cyclic;
    return spec;
  }

  Array times(const Array& matrix, Trans trans, const Array& block) {
    Array product = flow_.create(block_spec(trans == Trans::n ? matrix.rows() : matrix.cols()));
    multiply_add(flow_, 1, matrix, trans, block, Trans::n, 0, product);
    return product;
  }

  // Builds V and U, and Aᴴ U in `products_`.
  void expand() {
    v_.clear();
    if (u_) u_->clear();
    Array next = x_;
    for (Index block = 0; block < blocks_; ++block) {
      if (block + 1 == blocks_ && !p_.empty()) next = p_;
      next = times(a_, Trans::n, v_.extend(next));
      if (u_) next = times(a_, Trans::c, u_->extend(next));
      store_block(flow_, next, products_, block * width_);
    }
  }

  Flow& flow_;
  Array a_;
  Which which_;
  Index width_, blocks_;
  Basis v_;
  std::optional<Basis> u_;
  Array products_, x_, p_;
};

// Waits for the largest of the first k residuals, relative to ‖A‖₂.
double relative_residual(Flow& flow, const Spectrum& spectrum, Index k) {
  std::vector<double> residuals(k, 1.0);
  flow.read<double>(spectrum.residuals, 0, 0, residuals);
  const double largest = *std::ranges::max_element(residuals);
  return largest == 0 ? 0 : largest / flow.read(spectrum.values, spectrum.values.rows() - 1, 0, 1.0);
}

}  // namespace

bool is_small(const Array& a, Index k) { return block_count(a, k) < kFewestBlocks; }

Spectrum block_krylov(Flow& flow, const Array& a, const SpectrumRequest& request) {
  // What rounding in a product with A allows.
  const double attainable =
      std::max(64.0, 4 * std::sqrt(static_cast<double>(std::max(a.rows(), a.cols())))) * epsilon(a.type());
  const double tol = std::max(request.tol, attainable);
  const Index tile = std::max(square_tiled(a).tile_height, block_width(request.k));
  Cycle cycle(flow, conform(flow, a, a.type(), tile, tile), request);
  for (Index iteration = 1;; ++iteration) {
    Spectrum spectrum = cycle.run();
    const double residual = relative_residual(flow, spectrum, request.k);
    flow.report("iterations", iteration);
    if (flow.surveying() ? iteration == 2 : residual <= tol) return spectrum;
    if (iteration >= request.max_iterations && !flow.surveying()) {
      throw Error(Reason::not_converged,
                  concat(request.purpose, " did not converge on ", a.name(), " in ", iteration,
                         " iterations: the largest relative residual is ", roughly(residual), ", above ",
                         roughly(tol), ". Raise max_iterations, tol or k."));
    }
  }
}

}  // namespace tileyard
