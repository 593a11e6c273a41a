#pragma once

#include <tileyard/flow.h>

#include <vector>

namespace tileyard {

// A formula of arrays and numbers, with NumPy's broadcasting and promotion: see tile/formulas/formula.h. It
// is a new array, of this shape if one is given. Without a shape or an array it is a number.
Value evaluate(Flow& flow, std::string_view text, const std::vector<Value>& operands,
               const std::vector<Index>& shape = {});

}  // namespace tileyard
