// Whether an LU factorisation can be trusted. Its rounding errors are those of the terms l_k u_kj whose sum
// is column j of the matrix. The growth is the most by which such a term exceeds its column, in the 1-norm.
#pragma once

#include "kernels/routines/solvers/factors/factors.h"

namespace tileyard {

// Waits for the growth, after one pass over factors of any shape. `sums` has the 1-norms of the columns that
// were factored, with the rows divided by `sizes`. Factors that are not finite give infinity, and a survey 1.
double growth_of(Flow& flow, const Array& lu, const Array& sums, const Array& sizes = {});

// Whether square factors, whose rows were not scaled, have grown too much for the equilibrated matrix.
// The errors of large rows have then swamped small ones, which spoils some solutions and not others.
bool swamps_small_rows(Flow& flow, const Factors& factors, const Scaling& scaling);

// Where the rows of a square matrix differ by more than the range of its type, a multiplier may underflow,
// and a whole term be missing from the factors. Only then does this compare a product before and after.
class UnderflowProbe {
 public:
  // Before `a`, whose rows are not scaled, is factored.
  UnderflowProbe(Flow& flow, const Array& a, const Scaling& scaling);
  bool finds_a_loss_in(const Factors& factors) const;

 private:
  Flow& flow_;
  Array rows_, x_, product_;
};

// Whether a solve with these factors has a backward error that LAPACK's tests accept.
bool is_stable(const Array& lu, double growth);

// "LU factors of A are inaccurate, because ...".
std::string describe_growth(const Array& lu, double growth);

// Fails with Reason::singular and the index if a pivot of these factors is exactly zero.
void require_nonzero_pivots(Flow& flow, const Array& factors);

}  // namespace tileyard
