// The kernels of the two reductions, for routines to call. Each one's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

inline constinit const Kernel panel_leaf("panel_leaf");        // (A, Q, R, first, line, width, adjoint)
inline constinit const Kernel panel_node("panel_node");        // (children, R, width)
inline constinit const Kernel panel_head("panel_head");        // (Q, own, parent, R, LU, T, first, width)
inline constinit const Kernel panel_vectors("panel_vectors");  // (own, parent, LU, Q, first, width)

// (A, V, X, first_row, first_col, adjoint, fresh, hermitian)
inline constinit const Kernel lane_product("lane_product");
inline constinit const Kernel sum_lanes("sum_lanes");                  // (lanes, more, X, adjoint, fresh)
inline constinit const Kernel two_sided_factors("two_sided_factors");  // (X, V, T, G, VWV)
// (left, right, A, first_row, first_col, hermitian)
inline constinit const Kernel panel_update("panel_update");
inline constinit const Kernel gram_to_triangle("gram_to_triangle");  // (G)

inline constinit const Kernel put_in_band("put_in_band");  // (X, band, from, row, col, adjoint, order, ...)
// (left, right, reflectors, others, sweep, order, width, group, general)
inline constinit const Kernel chase_bulges("chase_bulges");
inline constinit const Kernel band_lines("band_lines");          // (band, lines, width, group, general)
inline constinit const Kernel turn_first_row("turn_first_row");  // (band, Z, width)
// (reflectors, quads, first_chunk, sweep, step, order, width, group)
inline constinit const Kernel pack_sweeps("pack_sweeps");
inline constinit const Kernel apply_sweeps("apply_sweeps");  // (quads, Z0, Z1, Z2, width)

}  // namespace tileyard::tile
