#include "kernels/routines/covariance/forecast.h"

#include <cmath>

#include "kernels/tile/generators/random_bits.h"
#include "kernels/tile/low_rank/handles.h"
#include "kernels/tile/low_rank/tally.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard::compressed {
namespace {

constexpr Index kSamplesOfABand = 8;
constexpr Index kSamplesOfARectangle = 48;

// Sums over all tiles, as the samples stand for them.
struct Totals {
  double low = 0, dense = 0;  // tiles
  double ranks = 0, largest = 0, seconds = 0;
  double flop = 0;  // in seconds
};

bool knows_points(Flow& flow, const Matrix& a) {
  const auto knows = [&](const Array& x) { return !std::isnan(flow.read(x, 0, 0, std::nan(""))); };
  return knows(a.rows.sorted) && knows(a.cols.sorted) && knows(a.model.lengths);
}

void add_sample(Flow& flow, const Matrix& a, double error, Index i, Index j, double weight, Totals& totals) {
  const Array out = flow.create({.rows = 3, .cols = 1});
  a.model.call(flow, {}, tile::sample_rank, a.rows.sorted(i, 0), a.cols.sorted(j, 0), error,
               is_single(a.type), out(0, 0));
  std::array<double, 3> found{};
  flow.read<double>(out, 0, 0, found);
  const auto [rank, seconds, flop] = found;
  (rank == low_rank::Tally::kDense ? totals.dense : totals.low) += weight;
  totals.ranks += weight * std::max(rank, 0.0);
  totals.largest = std::max(totals.largest, rank);
  totals.seconds += weight * seconds;
  totals.flop = totals.flop > 0 ? std::min(totals.flop, flop) : flop;
}

// Ranks fall with the distance from the diagonal, so each band of twice the width has samples of its own.
Totals sample(Flow& flow, const Matrix& a, double error) {
  const Index rows = a.rows.sorted.tile_rows(), cols = a.cols.sorted.tile_rows();
  RandomBits random(0, 0, 0);
  const auto below = [&](Index count) {
    return static_cast<Index>(random.next() % static_cast<std::uint64_t>(count));
  };
  Totals totals;
  for (Index k = 0; !a.symmetric && k < kSamplesOfARectangle; ++k)
    add_sample(flow, a, error, k * rows / kSamplesOfARectangle, below(cols),
               static_cast<double>(rows * cols) / kSamplesOfARectangle, totals);
  for (Index near = 1; a.symmetric && near < rows; near *= 2) {
    const Index far = std::min(2 * near, rows), tiles = (far - near) * (2 * rows - near - far + 1) / 2;
    for (Index k = 0; k < kSamplesOfABand; ++k) {
      Index gap = near, j = (k * tiles + below(tiles)) / kSamplesOfABand;
      for (; j >= rows - gap; ++gap) j -= rows - gap;
      add_sample(flow, a, error, j + gap, j, static_cast<double>(tiles) / kSamplesOfABand, totals);
    }
  }
  return totals;
}

}  // namespace

void forecast(Flow& flow, const Matrix& a, double tile_error, bool updated) {
  if (!knows_points(flow, a)) return;
  const Totals totals = sample(flow, a, tile_error);
  const auto mean_side = [](const Points& p) {
    return static_cast<double>(p.count()) / static_cast<double>(p.sorted.tile_rows());
  };
  const double height = mean_side(a.rows), width = mean_side(a.cols);
  const auto columns = static_cast<double>(a.cols.sorted.tile_rows());
  const double tiles = std::max(totals.low + totals.dense, 1.0),
               rank = totals.ranks / std::max(totals.low, 1.0);
  const double diagonal = a.symmetric ? columns * (a.is_factor ? 0.56 : 1) : 0;
  const double elements = totals.ranks * (height + width) + (totals.dense + diagonal) * height * width;
  // An update of two products costs their core and its share of the search, and one of two dense tiles a
  // gemm.
  const double dense = totals.dense / tiles, updates = updated ? tiles * columns / (a.symmetric ? 3 : 2) : 0;
  const double update = (1 - dense) * (1 - dense) * 16 * height * rank * (rank + 24) +
                        2 * height * width * dense * (2 * (1 - dense) * rank + dense * width);
  const double solves = updated ? width * (totals.ranks * width + totals.dense * height * width) : 0;
  const double diagonals = a.is_factor ? columns * width * width * (width / 3 + columns * rank / 2) : 0;
  flow.report("forecast_rows", a.rows.count());
  flow.report("forecast_cols", a.cols.count());
  flow.report("forecast_mean_rank", rank);
  flow.report("forecast_largest_rank", totals.largest);
  flow.report("forecast_dense_share", dense);
  flow.report("forecast_core_seconds",
              totals.seconds + totals.flop * (updates * update + solves + diagonals));
  flow.report("forecast_bytes", elements * static_cast<double>(size_of(a.type)));
}

}  // namespace tileyard::compressed
