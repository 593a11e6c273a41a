#include "kernels/routines/solvers/spectra/block_krylov.h"

#include <optional>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/matmul.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/routines/solvers/spectra/stopping_rule.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {
namespace {

constexpr Index kFewestBlocks = 4;
constexpr Index kUsualBlocks = 8;

// By magnitude, all k may lie at either end. The spare columns widen the gap that sets the rate, and a narrow
// product is bound by memory anyway.
Index block_width(const SpectrumRequest& request) {
  const Index wanted = request.which == Which::magnitude ? 2 * request.k : request.k;
  return (wanted + std::max<Index>(4, wanted / 4) + 7) / 8 * 8;
}

// The basis fills at most half of the space.
Index block_count(const Operator::Shape& a, const SpectrumRequest& request) {
  const Index width = block_width(request);
  return std::min(std::max(kUsualBlocks, (request.basis + width - 1) / width),
                  std::min(a.rows, a.cols) / (2 * width));
}

// One restart cycle. With X the Ritz vectors so far and P the last step taken, as in LOBPCG:
//   eigenpairs   V = orth[X, A X, A² X, ..., P],             U = V
//   triplets     V = orth[X, Aᴴ A X, (Aᴴ A)² X, ..., P],     U = orth(A V)
//   H = Uᴴ A V = Yₗ Θ Yᵣᴴ,   left = U Yₗ,   X = V Yᵣ.
// P keeps the momentum that a plain restart loses, which matters on clustered spectra. Every product is made
// afresh, so rounding does not build up over the cycles. The routine's flow owns it.
class Cycle {
 public:
  Cycle(Flow& flow, const Operator& a, const SpectrumRequest& request)
      : flow_(flow),
        a_(a),
        request_(request),
        width_(block_width(request)),
        blocks_(block_count(a.shape, request)),
        v_(flow, a.block_spec(a.shape.cols, width_), blocks_, request.seed),
        products_(flow.create(v_.columns().spec())),
        x_(flow.create(a.block_spec(a.shape.cols, width_))) {
    if (request.singular) u_.emplace(flow, a.block_spec(a.shape.rows, width_), blocks_, ~request.seed);
    fill(flow, InPlace(x_), Pattern::normal, request.seed);
    if (!request.start.empty())
      store_block(flow, copy_as(flow, request.start, a.block_spec(x_.rows(), 1)), x_, 0);
  }

  // The highest power of the matrix that a cycle applies.
  Index degree() const { return blocks_ - 2; }

  Spectrum run(const Array& product_sizes) {
    expand();
    const Index order = blocks_ * width_;
    const Array h = small_matrix(flow_, x_, order, order);
    multiply_add(flow_, 1, u_ ? products_ : v_.columns(), Trans::c, u_ ? v_.columns() : products_, Trans::n,
                 0, h);
    const Spectrum small =
        spectrum_of_tile(flow_, h, request_, width_, is_first() ? 0 : width_, product_sizes);
    x_ = combine(v_.columns(), small.right);
    Spectrum found{.values = small.values, .left = u_ ? combine(u_->columns(), small.left) : x_, .right = x_};
    measure(flow_, found, combine(products_, small.left));

    const Array step = small_matrix(flow_, x_, order, width_);
    flow_.call(tile::ritz_direction, small.right(0, 0), step(0, 0));
    p_ = combine(v_.columns(), step);
    return found;
  }

 private:
  bool is_first() const { return p_.empty(); }

  Array combine(const Array& columns, const Array& coefficients) {
    Array block = flow_.create(a_.block_spec(columns.rows(), width_));
    multiply_add(flow_, 1, columns, Trans::n, coefficients, Trans::n, 0, block);
    return block;
  }

  // Builds V and U, and Aᴴ U in `products_`.
  void expand() {
    if (is_first()) v_.clear();
    if (u_) u_->clear();
    Array next = x_;
    for (Index block = 0; block < blocks_; ++block) {
      if (block + 1 == blocks_ && !is_first()) next = p_;
      next = a_.times(Trans::n, block == 0 && !is_first() ? v_.restart(next) : v_.extend(next));
      if (u_) next = a_.times(Trans::c, u_->extend(next));
      store_block(flow_, next, products_, block * width_);
    }
  }

  Flow& flow_;
  const Operator& a_;
  const SpectrumRequest& request_;
  Index width_, blocks_;
  Basis v_;
  std::optional<Basis> u_;
  Array products_, x_, p_;
};

std::optional<Spectrum> iterate(Flow& flow, const Operator& a, const SpectrumRequest& request, Index cycles,
                                bool must_converge) {
  mark_counts_as_estimate(flow);
  flow.report("method", "iteration");
  Cycle cycle(flow, a, request);
  StoppingRule rule(flow, a, request, cycle.degree());
  for (Index iteration = 1;; ++iteration) {
    Spectrum spectrum = cycle.run(rule.product_sizes());
    const bool met = rule.is_met_by(spectrum);
    flow.report("iterations", iteration);
    if (flow.surveying() ? iteration == 2 : met) return spectrum;
    if (iteration < cycles || flow.surveying()) continue;
    if (must_converge) throw rule.failure();
    return std::nullopt;
  }
}

}  // namespace

bool is_small(const Operator::Shape& a, const SpectrumRequest& request) {
  return block_count(a, request) < kFewestBlocks;
}

Index tile_for(const Operator::Shape& a, const SpectrumRequest& request) {
  return std::max(a.tile, is_small(a, request) ? 1 : block_width(request));
}

double cycle_flops(const Operator::Shape& a, const SpectrumRequest& request) {
  constexpr double kBoundByMemory = 24;  // a product with fewer columns takes as long
  const auto width = static_cast<double>(block_width(request)),
             blocks = static_cast<double>(block_count(a, request));
  const auto rows = static_cast<double>(a.rows), cols = static_cast<double>(a.cols);
  const double order = blocks * width, sides = request.singular ? 2 : 1, wide = width + kBoundByMemory / 2;
  return sides * (blocks * 2 * rows * cols * std::max(wide, kBoundByMemory) +
                  blocks * 8 * (rows + cols) * order * wide + 20 * order * order * order);
}

Spectrum block_krylov(Flow& flow, const Operator& a, const SpectrumRequest& request) {
  return iterate(flow, a, request, request.max_iterations, true).value_or(Spectrum{});
}

std::optional<Spectrum> try_block_krylov(Flow& flow, const Operator& a, const SpectrumRequest& request,
                                         Index cycles) {
  return iterate(flow, a, request, cycles, false);
}

}  // namespace tileyard
