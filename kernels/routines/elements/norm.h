#pragma once

#include <tileyard/flow.h>

namespace tileyard {

enum class Norm { fro, one, inf, max, two, nuclear };
constexpr const char* choices(Norm) { return "fro|one|inf|max|two|nuclear"; }

// Waits for the norm of any array; a vector counts as a column. It is NaN if any element is, and overflows
// only if the true value does. A survey gives 1.
double norm(Flow& flow, const Array& a, Norm ord);

}  // namespace tileyard
