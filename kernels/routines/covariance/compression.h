// One pass over the tiles of a covariance, which compresses them, and may factor them too.
#pragma once

#include "kernels/routines/covariance/matrix.h"
#include "kernels/routines/warnings.h"
#include "kernels/tile/low_rank/tally.h"

namespace tileyard::compressed {

// Waits for an estimate of ‖K‖₂, which errs on the low side.
double gauge(Flow& flow, const Matrix& a);

// It gives the matrix its tiles, within `error` of the whole in the Frobenius norm.
class Compression {
 public:
  // A factor is left-looking: a tile is evaluated, gets all its updates, and is compressed once. Its errors
  // are then exactly those of L Lᵀ. With a `divisor` L, the tiles are those of A L⁻ᵀ.
  Compression(Flow& flow, Matrix& a, double error, const Matrix* divisor = nullptr);

  // Waits for the tiles, and returns whether the factorisation has broken down.
  bool has_broken_down();
  // Waits for ‖K - the result‖ / ‖K‖ in the Frobenius norm, as random vectors show it.
  double check();
  // After that: ‖K‖, and the sum of the logarithms on a factor's diagonal.
  double norm() const { return summary_[low_rank::Tally::kNorm]; }
  double log_diagonal() const { return summary_[low_rank::Tally::kLogDiagonal]; }
  // Puts the error and the ranks among the findings and the job's scalars.
  void report(Warnings& warnings);

 private:
  void add_tile(Index i, Index j, const Array& right, Index priority);
  void summarise(const Array& forms);
  double relative_error() const;

  Flow& flow_;
  Matrix& a_;
  double tile_error_;
  Array row_probes_, col_probes_, tallies_;
  std::vector<double> summary_;
};

}  // namespace tileyard::compressed
