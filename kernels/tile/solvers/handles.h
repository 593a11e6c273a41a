// The solvers' tile kernels, for routines to call. Each kernel's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// What a factorisation does about a pivot that is exactly zero. `poison` writes NaN there, which later steps
// carry into the result without failing the job.
enum class ZeroPivot { fail, keep, poison };
constexpr const char* choices(ZeroPivot) { return "fail|keep|poison"; }

enum class EstimateStep { start, sign, peak };
constexpr const char* choices(EstimateStep) { return "start|sign|peak"; }

// The end of a spectrum that is wanted.
enum class Which { largest, smallest, magnitude };
constexpr const char* choices(Which) { return "largest|smallest|magnitude"; }

}  // namespace tileyard

namespace tileyard::tile {

inline constinit const Kernel getrf("getrf");                  // (A, pivots, pivot=true, zero=fail)
inline constinit const Kernel lu_trsm("lu_trsm");              // (LU, B, side=left)
inline constinit const Kernel try_potrf("try_potrf");          // (A)
inline constinit const Kernel laswp("laswp");                  // (pivots, A, reverse=false)
inline constinit const Kernel plan_moves("plan_moves");        // (pivots, moves)
inline constinit const Kernel pack_rows("pack_rows");          // (moves, top, leaving)
inline constinit const Kernel exchange_rows("exchange_rows");  // (moves, leaving, A, arriving)
inline constinit const Kernel unpack_rows("unpack_rows");      // (moves, arriving, top)

inline constinit const Kernel scale_rows("scale_rows");        // (sizes, A, divide=false)
inline constinit const Kernel copy_scaled("copy_scaled");      // (sizes, A, B)
inline constinit const Kernel to_scale("to_scale");            // (sizes, root=false)
inline constinit const Kernel row_maxima("row_maxima");        // (A, maxima)
inline constinit const Kernel scaled_sums("scaled_sums");      // (A, sizes, sums, divide=true, mirror=false)
inline constinit const Kernel column_norms("column_norms");    // (A, norms)
inline constinit const Kernel largest_ratio("largest_ratio");  // (X, Y, ratio)
inline constinit const Kernel estimate_step("estimate_step");  // (X, estimate, step)
inline constinit const Kernel log_product("log_product");      // (diagonal, pivots, result)

inline constinit const Kernel geqrt("geqrt");    // (A, T)
inline constinit const Kernel gemqrt("gemqrt");  // (V, T, C, adjoint=false)
inline constinit const Kernel tpqrt("tpqrt");    // (A, R, T, triangular=false)
inline constinit const Kernel tpmqrt("tpmqrt");  // (V, T, C, top, adjoint=false, triangular=false)

inline constinit const Kernel store_block("store_block");        // (W, V, col=0)
inline constinit const Kernel basis_perturb("basis_perturb");    // (norms, noise, W)
inline constinit const Kernel ritz_pairs("ritz_pairs");          // (H, Y, values, which=largest)
inline constinit const Kernel ritz_triplets("ritz_triplets");    // (H, left, right, values)
inline constinit const Kernel ritz_direction("ritz_direction");  // (Y, P)
inline constinit const Kernel ritz_residual("ritz_residual");    // (values, X, R)

}  // namespace tileyard::tile
