// The same elements in another shape, as by NumPy's reshape in C order.
#pragma once

#include <tileyard/flow.h>

#include <vector>

namespace tileyard {

// `a` itself if it is full and has this shape, which must have its number of elements. Otherwise a copy.
Array reshaped(Flow& flow, const Array& a, const std::vector<Index>& shape);

// A full array whose columns are the lines of `a` along an axis, counted from 0. It may be `a` itself.
Array lines_of(Flow& flow, const Array& a, Index axis);

// The reverse: an array of `shape` from its lines in that order. It may be `lines` itself.
Array from_lines(Flow& flow, const Array& lines, const std::vector<Index>& shape, Index axis);

}  // namespace tileyard
