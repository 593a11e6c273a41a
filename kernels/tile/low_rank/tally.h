// What the tasks of a compression note as they go, and the summary that the routine reads.
#pragma once

#include <tileyard/types.h>

namespace tileyard::low_rank {

// The random vectors X and Y of the check, which compares Xᵀ K Y with the same for the result.
inline constexpr Index kProbes = 8;

// The places in a column of doubles. Each tile row has one.
struct Tally {
  static constexpr Index kNorm = 0;  // of K, by Frobenius, from the probes
  static constexpr Index kLogDiagonal = 1;
  static constexpr Index kBroken = 2;
  static constexpr Index kBytes = 3;
  static constexpr Index kForms = 4;                           // Xᵀ K Y
  static constexpr Index kRanks = kForms + kProbes * kProbes;  // for each tile column, or kDense

  static constexpr double kDense = -1;
};

// Of all rows. It begins as they do.
struct Summary {
  static constexpr Index kError = Tally::kForms;  // by Frobenius
  static constexpr Index kTiles = kError + 1;     // off the diagonal, as are the next three
  static constexpr Index kDenseTiles = kTiles + 1;
  static constexpr Index kSumOfRanks = kDenseTiles + 1;
  static constexpr Index kLargestRank = kSumOfRanks + 1;
  // Row by row, the largest rank in each of at most kSide x kSide groups of tiles, or one of Tally::kDense
  // and kEmpty.
  static constexpr Index kPicture = kLargestRank + 1;
  static constexpr Index kSide = 30;
  static constexpr Index kSize = kPicture + kSide * kSide;

  static constexpr double kEmpty = -2;
};

}  // namespace tileyard::low_rank
