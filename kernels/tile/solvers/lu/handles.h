// The kernels of LU, for routines to call. Each one's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// What a factorisation does about a pivot that is exactly zero. `poison` writes NaN there, which later steps
// carry into the result without failing the job.
enum class ZeroPivot { fail, keep, poison };
constexpr const char* choices(ZeroPivot) { return "fail|keep|poison"; }

}  // namespace tileyard

namespace tileyard::tile {

inline constinit const Kernel getrf("getrf");              // (A, pivots, pivot=true, zero=fail)
inline constinit const Kernel lu_trsm("lu_trsm");          // (LU, B, side=left, split=false)
inline constinit const Kernel pick_pivots("pick_pivots");  // (rows, origins, winners, winners_origins, width)
inline constinit const Kernel play_off("play_off");        // (rows, origins, LU, pivots, zero=fail)
inline constinit const Kernel multipliers("multipliers");  // (LU, A, top=false, split=false)
inline constinit const Kernel laswp("laswp");              // (pivots, A, reverse=false)
inline constinit const Kernel cut_strip("cut_strip");      // (A, strip, count)
inline constinit const Kernel paste_strip("paste_strip");  // (strip, A, count)
inline constinit const Kernel plan_moves("plan_moves");    // (pivots, moves)
inline constinit const Kernel pack_rows("pack_rows");      // (moves, top, leaving)
inline constinit const Kernel exchange_rows("exchange_rows");  // (moves, leaving, A, arriving)
inline constinit const Kernel gather_rows("gather_rows");      // (moves, from, to, top, groups, first, count)
inline constinit const Kernel unpack_rows("unpack_rows");      // (moves, arriving, top)

}  // namespace tileyard::tile
