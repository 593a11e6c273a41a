// The solvers' tile kernels, for routines to call. Each kernel's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// What a factorisation does about a pivot that is exactly zero. `poison` writes NaN there, which later steps
// carry into the result without failing the job.
enum class ZeroPivot { fail, keep, poison };
constexpr const char* choices(ZeroPivot) { return "fail|keep|poison"; }

// The elements of an array that make a matrix. A unit triangle has ones on its diagonal, and `hermitian` is
// the lower triangle with its mirror image.
enum class Region { whole, lower, upper, unit_lower, unit_upper, hermitian };
constexpr const char* choices(Region) { return "whole|lower|upper|unit_lower|unit_upper|hermitian"; }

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
inline constinit const Kernel row_maxima("row_maxima");        // (A, maxima, region=whole)
inline constinit const Kernel column_norms("column_norms");    // (A, norms)
inline constinit const Kernel largest_ratio("largest_ratio");  // (X, Y, ratio)
inline constinit const Kernel estimate_step("estimate_step");  // (X, estimate, step)
inline constinit const Kernel log_product("log_product");      // (diagonal, pivots, result)

// (A, sizes, sums, divide=true, mirror=false, region=whole)
inline constinit const Kernel scaled_sums("scaled_sums");
// (sizes, A, divide=false, shift=0, region=whole)
inline constinit const Kernel scale_columns("scale_columns");
inline constinit const Kernel size_limits("size_limits");                // (sizes, limits)
inline constinit const Kernel to_range_scale("to_range_scale");          // (sizes, low, high, step)
inline constinit const Kernel column_growth("column_growth");            // (U, weights, sizes, growth)
inline constinit const Kernel make_diagonal_real("make_diagonal_real");  // (A)
inline constinit const Kernel reflector_signs("reflector_signs");        // (T, diagonal)
inline constinit const Kernel determinant_terms("determinant_terms");    // (diagonal, sizes, terms)

inline constinit const Kernel geqrt("geqrt");    // (A, T)
inline constinit const Kernel gemqrt("gemqrt");  // (V, T, C, adjoint=false)
inline constinit const Kernel tpqrt("tpqrt");    // (A, R, T, triangular=false)
inline constinit const Kernel tpmqrt("tpmqrt");  // (V, T, C, top, adjoint=false, triangular=false)

inline constinit const Kernel store_block("store_block");        // (W, V, col=0)
inline constinit const Kernel basis_perturb("basis_perturb");    // (norms, noise, W)
inline constinit const Kernel ritz_pairs("ritz_pairs");          // (H, Y, values, all, work, sizes, ...)
inline constinit const Kernel ritz_triplets("ritz_triplets");    // (H, left, right, values, all, work, ...)
inline constinit const Kernel ritz_direction("ritz_direction");  // (Y, P)
inline constinit const Kernel ritz_residual("ritz_residual");    // (values, X, R)

}  // namespace tileyard::tile
