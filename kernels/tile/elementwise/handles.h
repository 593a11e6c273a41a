// The kernels that scale, add and set whole tiles, for routines to call.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

// (X, Y, alpha=1): Y += alpha X.
inline constinit const Kernel axpy("axpy");
// (X, alpha=1). With alpha = 0, X is not read.
inline constinit const Kernel scal("scal");
// (A, alpha=0, beta=0): beta on the array's diagonal and alpha elsewhere, in any type.
inline constinit const Kernel laset("laset");

}  // namespace tileyard::tile
