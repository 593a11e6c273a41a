// Keeps the promise of `tol`: compresses and factors, checks the result, and tightens or refuses.
#pragma once

#include "kernels/routines/covariance/matrix.h"
#include "kernels/routines/warnings.h"

namespace tileyard::compressed {

void require_tolerance(double tol, ElementType type);

// The matrix with its tiles, and its Cholesky factor. Each returns its argument if that is one already.
Matrix with_tiles(Flow& flow, Warnings& warnings, Matrix a);
Matrix factor_of(Flow& flow, Warnings& warnings, Matrix a, std::string_view purpose);

// The tiles of A L⁻ᵀ, where the columns of A are the factor's points.
Matrix divided(Flow& flow, Matrix a, const Matrix& l);

}  // namespace tileyard::compressed
