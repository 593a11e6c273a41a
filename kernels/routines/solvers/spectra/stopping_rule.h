// When an iteration for eigenpairs or singular triplets has converged.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "kernels/routines/solvers/spectra/spectrum.h"

namespace tileyard {

// A pair has converged if its residual is small beside its own value, or has stopped falling at the rounding
// level of its own product, ε (‖ |A| |v| ‖ + ε ‖A‖). By magnitude, the other end of the spectrum must also be
// known to hold nothing larger. The routine's flow owns it.
class StoppingRule {
 public:
  // A cycle applies the powers of the matrix up to `degree`.
  StoppingRule(Flow& flow, const Operator& a, const SpectrumRequest& request, Index degree);

  // Call it after every cycle. It waits for the residuals.
  bool is_met_by(const Spectrum& spectrum);
  // Those that it last measured, if any.
  const Array& product_sizes() const { return product_sizes_; }
  // Says what the last spectrum lacked.
  Error failure() const;

 private:
  // The history of one residual.
  struct Descent {
    double mark = HUGE_VAL;  // its size after its last real fall
    Index cycles_since = 0;
  };

  bool is_behind(Index j) const;
  bool other_end_is_out_of_reach() const;
  double small_line();

  Flow& flow_;
  const Operator& a_;
  const SpectrumRequest& request_;
  const Index degree_;
  const double epsilon_, tol_;
  Index cycles_ = 0;
  double norm_ = 0;
  std::optional<double> small_line_;
  Array product_sizes_;
  // Of the k wanted pairs, and by magnitude of one more: the next from the other end than the kth. With a
  // starting vector, of yet another.
  std::vector<double> values_, residuals_;
  std::vector<Descent> descents_;
  std::vector<Index> open_;  // those that have not converged
};

}  // namespace tileyard
