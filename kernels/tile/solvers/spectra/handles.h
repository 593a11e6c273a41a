// The kernels of the subspace methods, for routines to call. Each one's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The end of a spectrum that is wanted.
enum class Which { largest, smallest, magnitude };
constexpr const char* choices(Which) { return "largest|smallest|magnitude"; }

}  // namespace tileyard

namespace tileyard::tile {

inline constinit const Kernel store_block("store_block");        // (W, V, col=0)
inline constinit const Kernel basis_perturb("basis_perturb");    // (norms, noise, W)
inline constinit const Kernel ritz_pairs("ritz_pairs");          // (H, Y, values, all, work, sizes, ...)
inline constinit const Kernel ritz_triplets("ritz_triplets");    // (H, left, right, values, all, work, ...)
inline constinit const Kernel ritz_direction("ritz_direction");  // (Y, P)
inline constinit const Kernel ritz_residual("ritz_residual");    // (values, X, R)

}  // namespace tileyard::tile
