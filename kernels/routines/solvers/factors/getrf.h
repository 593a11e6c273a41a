// LU factorisation in place. `a` has a working layout (see operands.h) and any shape.
#pragma once

#include <tileyard/flow.h>

#include "kernels/routines/solvers/inputs/pivoting.h"
#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {

// The layout of a copy that is to be factored with pivoting. A matrix that is factored in place stays as it
// is, since moving it would hold it twice.
ArraySpec spec_for_lu(ArraySpec spec, Pivoting pivoting);

// P A = L U, stored as LAPACK does. Returns the int64 pivots, which count from 0.
Array lu_in_place(Flow& flow, const Array& a, Pivoting pivoting, ZeroPivot zero);

// A = L U. Every row is its own pivot, and a zero there fails the job.
Array unpivoted_lu_in_place(Flow& flow, const Array& a);

}  // namespace tileyard
