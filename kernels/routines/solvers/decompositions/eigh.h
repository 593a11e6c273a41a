// Eigenpairs of a dense Hermitian matrix, or of a pencil.
#pragma once

#include <functional>

#include "kernels/routines/solvers/decompositions/decomposition.h"
#include "kernels/routines/solvers/decompositions/standard_form.h"

namespace tileyard {

struct Eigenpairs {
  Array values;   // float64
  Array vectors;  // in any layout; empty unless asked for
};

// Of the problem whose first matrix is `a`, which is not empty. `choose` sees values that are 2 to the power
// of form.exponent() too small.
Eigenpairs eigenpairs(Flow& flow, const Array& a, StandardForm& form, bool with_vectors,
                      const std::function<Choice(const Decomposition&)>& choose);

}  // namespace tileyard
