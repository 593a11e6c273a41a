#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The int64 vector start, start + step, ...
Array arange(Flow& flow, Index count, Index start = 0, Index step = 1);

// These rows and columns of a matrix. Each is a vector of indices, or nothing for all.
Array take(Flow& flow, const Array& a, const Value& rows, const Value& cols);

}  // namespace tileyard
