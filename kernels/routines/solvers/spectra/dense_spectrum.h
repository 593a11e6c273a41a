// A few eigenpairs or singular triplets of a dense matrix, by iteration or by the direct method.
#pragma once

#include "kernels/routines/solvers/decompositions/merge_tree.h"
#include "kernels/routines/solvers/spectra/scaled_matrix.h"
#include "kernels/routines/solvers/spectra/spectrum.h"

namespace tileyard {

// The eigenvalues that a request asks for.
Choice choice_for(const SpectrumRequest& request);

// Reports `method`. The residuals may be missing if the request does not ask for them.
Spectrum dense_spectrum(Flow& flow, const ScaledMatrix& a, const SpectrumRequest& request);

// For a direct result whose residuals make it no answer.
Error swamped(const Operator::Shape& a);

}  // namespace tileyard
