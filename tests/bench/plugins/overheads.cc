// Times the runtime from inside a job: a stencil of tasks of a chosen length, and calls that an agent passes
// over.
#include <tileyard/kernel.h>
#include <tileyard/routine.h>

#include <algorithm>
#include <chrono>
#include <limits>

namespace {

using namespace tileyard;

// Each round needs the one before, and the first needs `x`, so none overlaps with the wait for an input.
void compute(std::uint64_t x, Index rounds) {
  for (Index round = 0; round < rounds; ++round) {
    x = x * x + 1;
    asm volatile("" : "+r"(x));
  }
}

// A tile counts the steps before it, and is spoilt by a neighbour that is at another step.
void stencil_point(Tiles<const double> before, Tile<double> after, Index step, Index rounds) {
  Index wrong = 0;
  for (Index k = 0; k < before.size(); ++k) wrong += before[k][0] != static_cast<double>(step) ? 1 : 0;
  compute(wrong, rounds);
  after[0] = wrong == 0 ? static_cast<double>(step + 1) : std::numeric_limits<double>::quiet_NaN();
}
TILEYARD_KERNEL(stencil_point);

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Each agent reads its own clock, and the job's result has agent 0's. No call may depend on it.
double clock_seconds(Flow& /*flow*/) { return seconds_now(); }
TILEYARD_ROUTINE(clock_seconds);

double seconds_of_a_round(Flow& /*flow*/) {
  constexpr Index kRounds = 100'000;
  double least = 1;
  for (int trial = 0; trial < 20; ++trial) {
    const double start = seconds_now();
    compute(trial, kRounds);
    least = std::min(least, seconds_now() - start);
  }
  return least / kRounds;
}
TILEYARD_ROUTINE(seconds_of_a_round);

// `a` has two rows of counters, which the steps take in turn.
double time_stencil(Flow& flow, const InPlace& a, Index steps, Index rounds) {
  static const Kernel point("stencil_point");
  const Index width = a.tile_cols();
  flow.fence();
  const double start = seconds_now();
  for (Index step = 0; step < steps; ++step) {
    for (Index i = 0; i < width; ++i) {
      const Span neighbours{std::max<Index>(i - 1, 0), std::min(i + 2, width)};
      flow.call(point, a(step % 2, neighbours), a((step + 1) % 2, i), step, rounds);
    }
  }
  flow.fence();
  return seconds_now() - start;
}
TILEYARD_ROUTINE(time_stencil, .parameters = "A, steps, rounds");

// empty_cholesky on the odd rows and columns.
void odd_cholesky(Flow& flow, const InPlace& a) {
  static const Kernel potrf("empty_potrf"), trsm("empty_trsm"), syrk("empty_syrk"), gemm("empty_gemm");
  const Index n = a.tile_rows();
  for (Index k = 1; k < n; k += 2) {
    flow.call(potrf, a(k, k));
    for (Index i = k + 2; i < n; i += 2) flow.call(trsm, a(k, k), a(i, k));
    for (Index j = k + 2; j < n; j += 2) {
      flow.call(syrk, a(j, k), a(j, j));
      for (Index i = j + 2; i < n; i += 2) flow.call(gemm, a(i, k), a(j, k), a(i, j));
    }
  }
}
TILEYARD_ROUTINE(odd_cholesky, .parameters = "A");

}  // namespace
