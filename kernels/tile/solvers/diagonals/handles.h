// The kernels that work on diagonals, for routines to call. Each one's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

inline constinit const Kernel make_diagonal_real("make_diagonal_real");  // (A)
inline constinit const Kernel reflector_signs("reflector_signs");        // (T, diagonal)
inline constinit const Kernel determinant_terms("determinant_terms");    // (diagonal, sizes, terms)
inline constinit const Kernel log_product("log_product");                // (diagonal, pivots, result)

}  // namespace tileyard::tile
