// The kernels that evaluate formulas, for routines to call.
#pragma once

#include <tileyard/flow.h>

#include <array>

namespace tileyard::tile {

// (A, B, ..., result, formula). A kernel's parameters are fixed, so there is one for each of these numbers of
// operands. A call repeats an operand to make up the number.
inline constexpr std::array<int, 7> kFormulaSizes{0, 1, 2, 4, 8, 16, 26};
inline constinit const Kernel formulas[]{Kernel("formula_0"), Kernel("formula_1"), Kernel("formula_2"),
                                         Kernel("formula_4"), Kernel("formula_8"), Kernel("formula_16"),
                                         Kernel("formula_26")};
// (A, result, function, axis)
inline constinit const Kernel fold_lines("fold_lines");

}  // namespace tileyard::tile
