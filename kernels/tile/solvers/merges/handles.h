// The kernels of divide and conquer, for routines to call. records.h says what their tiles hold.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Which values come first.
enum class Order { as_found, reversed, farthest, nearest };
constexpr const char* choices(Order) { return "as_found|reversed|farthest|nearest"; }

}  // namespace tileyard

namespace tileyard::tile {

inline constinit const Kernel solve_leaf("solve_leaf");  // (lines, before, ends, right, left, singular)
inline constinit const Kernel keep_leaf("keep_leaf");    // (ends, rows, columns)
inline constinit const Kernel deflate("deflate");        // (ends, lines, poles, rows, columns, singular)
inline constinit const Kernel secular_roots("secular_roots");      // (poles, columns, singular)
inline constinit const Kernel secular_weights("secular_weights");  // (poles, columns, rows, singular)
// (columns, rows, old_ends, sorted, ends, split, singular)
inline constinit const Kernel sort_merge("sort_merge");
inline constinit const Kernel choose_columns(
    "choose_columns");  // (columns, chosen, values, order, first, centre)
inline constinit const Kernel count_values("count_values");  // (columns, counts, low, high)
inline constinit const Kernel merge_product(
    "merge_product");  // (Z, rows, columns, product, singular, left, fresh)

}  // namespace tileyard::tile
