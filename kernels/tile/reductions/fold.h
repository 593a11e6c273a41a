// How two partial results of a reduction combine. Each way keeps a NaN.
#pragma once

namespace tileyard {

enum class Fold { sum, min, max, hypot };
constexpr const char* choices(Fold) { return "sum|min|max|hypot"; }

}  // namespace tileyard
