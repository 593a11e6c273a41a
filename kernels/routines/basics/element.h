// Between one element of an array and a number.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Waits for the element at (row, col), from 0. A survey gives 1.
Value element(Flow& flow, const Array& a, Index row, Index col);

// A replicated vector of one element. The number must be of a kind that `type` holds.
Array constant(Flow& flow, const Value& number, ElementType type);

}  // namespace tileyard
