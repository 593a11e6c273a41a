// Factors that were made earlier, whose matrix is gone.
#pragma once

#include "kernels/routines/solvers/factors/factors.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

struct KeptFactors : Factors {
  Value norm, growth;      // each empty if it was not computed
  bool sensitive = false;  // the condition does not vouch for every solution, so each is to be tested
};

// From the result of lu or cho_factor. `purpose` is the routine's name.
KeptFactors factors_of(const Record& record, std::string_view purpose);

// From the two arrays of an LU factorisation that was made elsewhere.
KeptFactors factors_of(Flow& flow, const Array& lu, const Array& pivots);

// Fails with Reason::not_converged if the factors of LU have grown too much, and makes sure that they have a
// condition. What was not recorded is estimated from the factors.
void examine(Flow& flow, KeptFactors& factors);

// Examines them, and also fails if they are singular to working precision.
void require_solvable(Flow& flow, Warnings& warnings, KeptFactors& factors);

// If the factors are sensitive, fails with Reason::not_converged unless X is about as accurate as their
// condition promises.
void require_accurate(Flow& flow, const KeptFactors& factors, Trans trans, const Array& x);

// Waits for ‖A‖₁, or for an estimate if none was recorded or it has overflowed.
long double one_norm_of(Flow& flow, const KeptFactors& factors);

}  // namespace tileyard
