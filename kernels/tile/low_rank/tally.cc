#include "kernels/tile/low_rank/tally.h"

#include <tileyard/kernel.h>

#include <cmath>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard::low_rank {
namespace {

// For independent vectors, xᵀ E y has the Frobenius norm of E as its standard deviation. In a symmetric
// matrix both sides have the same probes, so the pairs of one with itself do not count.
double error_of(Tiles<const double> tallies, Tile<const double> forms, bool symmetric) {
  double error = 0;
  for (Index b = 0; b < kProbes; ++b) {
    for (Index a = 0; a < kProbes; ++a) {
      double difference = -forms(a, b);
      for (Index i = 0; i < tallies.size(); ++i) difference += tallies[i][Tally::kForms + a + b * kProbes];
      if (!symmetric || a != b) error = std::hypot(error, difference);
    }
  }
  return error / std::sqrt(kProbes * (kProbes - (symmetric ? 1 : 0)));
}

void summarise_tallies(Tiles<const double> tallies, Tile<const double> forms, bool symmetric,
                       OutTile<double> summary) {
  std::fill_n(summary.begin(), Summary::kPicture, 0);
  std::fill(summary.begin() + Summary::kPicture, summary.end(), Summary::kEmpty);
  summary[Summary::kError] = error_of(tallies, forms, symmetric);
  const Index rows = tallies.size(), cols = tallies[0].size() - Tally::kRanks;
  const auto group = [](Index k, Index count) { return k * std::min(count, Summary::kSide) / count; };
  for (Index i = 0; i < rows; ++i) {
    const Tile<const double> tally = tallies[i];
    summary[Tally::kNorm] = std::hypot(summary[Tally::kNorm], tally[Tally::kNorm]);
    for (const Index sum : {Tally::kLogDiagonal, Tally::kBroken, Tally::kBytes}) summary[sum] += tally[sum];
    for (Index j = 0; j < (symmetric ? i + 1 : cols); ++j) {
      const double rank = tally[Tally::kRanks + j];
      double& shown = summary[Summary::kPicture + group(i, rows) * Summary::kSide + group(j, cols)];
      shown = rank == Tally::kDense || shown == Tally::kDense ? Tally::kDense : std::max(shown, rank);
      if (symmetric && i == j) continue;
      ++summary[Summary::kTiles];
      summary[rank == Tally::kDense ? Summary::kDenseTiles : Summary::kSumOfRanks] += std::abs(rank);
      summary[Summary::kLargestRank] = std::max(summary[Summary::kLargestRank], rank);
    }
  }
}

double inspect_summary(TileShapes tallies, TileShape forms, bool symmetric, TileShape summary) {
  require_fit(tallies.size() > 0 && forms.rows() == kProbes && forms.cols() == kProbes &&
              summary.size() == Summary::kSize);
  for (Index i = 0; i < tallies.size(); ++i)
    require_fit(tallies[i].size() == tallies[0].size() &&
                tallies[i].size() >= Tally::kRanks + (symmetric ? tallies.size() : 1));
  return 0;
}

TILEYARD_KERNEL(summarise_tallies, .parameters = "tallies, forms, symmetric, summary",
                .summary = "The error and the ranks of a compressed matrix, from the notes of its tasks.",
                .inspect = inspector<inspect_summary>);

}  // namespace
}  // namespace tileyard::low_rank
