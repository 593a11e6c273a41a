// The kernels of QR, for routines to call. Each one's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

inline constinit const Kernel geqrt("geqrt");    // (A, T, split=false)
inline constinit const Kernel gemqrt("gemqrt");  // (V, T, C, adjoint=false, split=false)
inline constinit const Kernel tpqrt("tpqrt");    // (A, R, T, triangular=false, split=false)
inline constinit const Kernel tpmqrt(
    "tpmqrt");  // (V, T, C, top, adjoint=false, triangular=false, split=false)

}  // namespace tileyard::tile
