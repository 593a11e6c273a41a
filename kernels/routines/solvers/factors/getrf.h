// LU factorisation in place. `a` has a working layout (see operands.h) and any shape.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/solvers/lu/handles.h"

namespace tileyard {

// Where whole tile columns lie on one agent, a panel's pivots are found and its rows exchanged in place.
inline constexpr Distribution kLuDistribution = Distribution::column_cyclic;

// The layout of a copy that is to be factored with pivoting: `spec`, with kLuDistribution in place of the
// default one. A matrix that is factored in place stays as it is, since moving it would hold it twice.
ArraySpec spec_for_lu(ArraySpec spec);

// P A = L U with partial pivoting, stored as LAPACK does. Returns the int64 pivots, which count from 0.
Array lu_in_place(Flow& flow, const Array& a, ZeroPivot zero);

// A = L U. Every row is its own pivot, and a zero there fails the job.
Array unpivoted_lu_in_place(Flow& flow, const Array& a);

}  // namespace tileyard
