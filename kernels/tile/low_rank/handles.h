// The kernels of compressed matrices, for routines to call. MODEL stands for the arguments (lengths, table,
// metric, formula, kernel, nu, variance, nugget).
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

// (points, lengths, metric, leaf, order, sorted, sample)
inline constinit const Kernel order_points("order_points");
// (order, A, B, inverse): B[i] = A[order[i]], or the reverse.
inline constinit const Kernel permute_rows("permute_rows");
// (X, Y, MODEL, symmetric, rows, cols, out): from samples of the points, roughly the 2-norm of the whole.
inline constinit const Kernel gauge_covariance("gauge_covariance");
// (X, MODEL, out): no less than the least eigenvalue of the points' covariance, or 0 if that does not factor.
inline constinit const Kernel least_eigenvalue("least_eigenvalue");
// (X, Y, MODEL, error, single, out): the rank of a tile, the seconds for finding it, and those for a flop.
inline constinit const Kernel sample_rank("sample_rank");
// (rows, cols, MODEL, X, Y): Y += K X.
inline constinit const Kernel covariance_gemm("covariance_gemm");
// (X, Y, MODEL, row probes, column probes, left, right, tally, out, error, factor)
inline constinit const Kernel compress_tile("compress_tile");
// (L, A): A = A L⁻ᵀ.
inline constinit const Kernel compressed_trsm("compressed_trsm");
// (A, X, Y, alpha, trans): Y += alpha op(A) X.
inline constinit const Kernel compressed_gemm("compressed_gemm");
// (L, X, trans): X = op(L)⁻¹ X.
inline constinit const Kernel compressed_substitute("compressed_substitute");
// (A, sums): adds the sum of the squares in each row.
inline constinit const Kernel compressed_squares("compressed_squares");
// (tallies, forms, symmetric, summary)
inline constinit const Kernel summarise_tallies("summarise_tallies");

}  // namespace tileyard::tile
