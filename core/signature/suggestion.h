// Help with a misspelt name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tileyard {

// The end of an error message: "; did you mean 'gemm'?" if a known name is near, else "; choose from a, b, c"
// if there are only a few, else nothing.
std::string suggestion(std::string_view given, const std::vector<std::string>& known);

}  // namespace tileyard
