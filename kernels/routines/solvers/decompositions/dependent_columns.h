// The pseudoinverse of a square matrix whose rank is judged with columns of one length, whatever their units.
#pragma once

#include <optional>

#include "kernels/routines/solvers/decompositions/pseudoinverse.h"

namespace tileyard {

// For M = S D, where S has such columns and D is diagonal:  M⁺ = P D⁻¹ S⁺,  and P removes the null space of
// M, which is D⁻¹ times that of S. The routine's flow owns it.
class DependentColumns {
 public:
  // `m` is full or upper. Singular values of S count if they are above `rtol` times the largest. It waits.
  DependentColumns(Flow& flow, const Array& m, double rtol);

  Index rank() const { return scaled_->rank(); }
  // M⁺ B, or with `adjoint` (Mᴴ)⁺ B. It may overwrite `b`, which has the tiles of M.
  Array solve(const Array& b, bool adjoint) const;

 private:
  void remove_null_space(const Array& x) const;

  Flow& flow_;
  Array lengths_, null_;
  std::optional<Truncated> scaled_, of_null_;
};

}  // namespace tileyard
