// What a solver wants to know of a square sparse matrix.
#pragma once

#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/routines/sparse/matrix.h"

namespace tileyard::sparse {

struct Measures {
  Scaling scaling;  // to a unit diagonal
  double norm = 1;
};

// It waits. With `check`, it fails unless the matrix is finite and Hermitian.
Measures measure(Flow& flow, const Matrix& a, bool check);

// Fails unless `value` is one. `purpose` is the routine's name.
Matrix square_matrix(const Value& value, std::string_view purpose);

}  // namespace tileyard::sparse
