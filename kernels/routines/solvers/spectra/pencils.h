// A few eigenpairs of A v = λ M v, or those nearest to a shift. The vectors satisfy Vᴴ M V = I.
#pragma once

#include <optional>

#include "kernels/routines/solvers/spectra/spectrum.h"
#include "kernels/routines/sparse/matrix.h"

namespace tileyard {

// By the direct method. `m` is empty, or dense.
Spectrum dense_pencil(Flow& flow, const Array& a, const Array& m, std::optional<double> sigma,
                      const SpectrumRequest& request, bool check);

// By iteration with a Cholesky factor: that of A - sigma M, or without sigma that of M. Both matrices are
// Hermitian and have the type of `shape`. With `check`, M must be semidefinite.
Spectrum sparse_pencil(Flow& flow, const Operator::Shape& shape, const sparse::Matrix& a,
                       const std::optional<sparse::Matrix>& m, std::optional<double> sigma,
                       SpectrumRequest request, bool check);

}  // namespace tileyard
