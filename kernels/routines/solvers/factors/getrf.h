// LU factorisation in place. `a` has a working layout (see operands.h) and any shape.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/solvers/handles.h"

namespace tileyard {

// P A = L U with partial pivoting, stored as LAPACK does. Returns the int64 pivots, which count from 0.
Array lu_in_place(Flow& flow, const Array& a, ZeroPivot zero);

// A = L U. Every row is its own pivot, and a zero there fails the job.
Array unpivoted_lu_in_place(Flow& flow, const Array& a);

}  // namespace tileyard
