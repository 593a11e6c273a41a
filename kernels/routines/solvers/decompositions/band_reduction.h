// The reduction of a dense matrix to a band, by blocks of reflectors. The matrix is destroyed. Reflectors are
// kept unless their pointer is null.
#pragma once

#include "kernels/routines/solvers/decompositions/band.h"
#include "kernels/routines/solvers/decompositions/panel_reflectors.h"

namespace tileyard {

// A = Q B Qᴴ, from the lower triangle.
void reduce_hermitian(Flow& flow, const Array& a, Band& band, PanelReflectors* q);

// A = left [Bᴴ; 0] rightᴴ, for a full A that is not wide.
void reduce_general(Flow& flow, const Array& a, Band& band, PanelReflectors* left, PanelReflectors* right);

}  // namespace tileyard
