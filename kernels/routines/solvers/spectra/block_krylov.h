// A few eigenpairs or singular triplets at one end of a spectrum, from products with the matrix.
#pragma once

#include "kernels/routines/solvers/spectra/spectrum.h"

namespace tileyard {

// Whether the basis would fill so much of the space that a dense method is cheaper.
bool is_small(const Array& a, const SpectrumRequest& request);

// The tile size that the matrix must have for the request.
Index tile_for(const Array& a, const SpectrumRequest& request);

// `a` is not small. Reports `iterations`, and fails with Reason::not_converged at the limit.
Spectrum block_krylov(Flow& flow, const ScaledMatrix& a, const SpectrumRequest& request);

}  // namespace tileyard
