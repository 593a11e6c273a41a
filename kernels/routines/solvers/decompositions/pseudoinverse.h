// What is left of a decomposition once its small values count as zero.
#pragma once

#include "kernels/routines/solvers/decompositions/svd.h"

namespace tileyard {

// A tolerance that may be left out, or else is a number of 0 or more.
double tolerance_of(const Value& given, double otherwise, std::string_view name);

// All triplets, with the vectors in the tiles of `a`.
Triplets triplets_for(Flow& flow, const Array& a);

// The routine's flow owns it.
class Truncated {
 public:
  // Values count if their magnitude is above atol + rtol times the largest. They may be negative. It waits.
  Truncated(Flow& flow, Triplets triplets, double rtol, double atol);

  Index rank() const { return rank_; }
  // A⁺, of this request. It uses the triplets up.
  Array inverse(const ArraySpec& spec) const;
  // A⁺ B, or with `adjoint` (Aᴴ)⁺ B.
  Array solve(const Array& b, bool adjoint) const;

 private:
  // Divides each row or column of X by its value.
  void divide(const Array& x, bool rows) const;

  Flow& flow_;
  Triplets triplets_;
  double cutoff_;
  Index rank_;
};

}  // namespace tileyard
