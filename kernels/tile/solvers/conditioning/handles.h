// The kernels that scale and measure, for routines to call. Each one's file says what it computes.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The elements of an array that make a matrix. A unit triangle has ones on its diagonal, and `hermitian` is
// the lower triangle with its mirror image.
enum class Region { whole, lower, upper, unit_lower, unit_upper, hermitian };
constexpr const char* choices(Region) { return "whole|lower|upper|unit_lower|unit_upper|hermitian"; }

enum class EstimateStep { start, sign, peak };
constexpr const char* choices(EstimateStep) { return "start|sign|peak"; }

}  // namespace tileyard

namespace tileyard::tile {

inline constinit const Kernel scale_rows("scale_rows");          // (sizes, A, divide=false)
inline constinit const Kernel copy_scaled("copy_scaled");        // (sizes, A, B)
inline constinit const Kernel to_scale("to_scale");              // (sizes, root=false)
inline constinit const Kernel to_range_scale("to_range_scale");  // (sizes, low, high, step)
// (sizes, A, divide=false, shift=0, region=whole)
inline constinit const Kernel scale_columns("scale_columns");

inline constinit const Kernel row_maxima("row_maxima");        // (A, maxima, region=whole)
inline constinit const Kernel column_norms("column_norms");    // (A, norms)
inline constinit const Kernel column_growth("column_growth");  // (U, weights, sizes, growth)
inline constinit const Kernel size_limits("size_limits");      // (sizes, limits)
inline constinit const Kernel largest_ratio("largest_ratio");  // (X, Y, ratio)
inline constinit const Kernel estimate_step("estimate_step");  // (X, estimate, step)
// (A, sizes, sums, divide=true, mirror=false, region=whole)
inline constinit const Kernel scaled_sums("scaled_sums");

}  // namespace tileyard::tile
