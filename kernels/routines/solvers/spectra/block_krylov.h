// A few eigenpairs or singular triplets at one end of a spectrum, from products with the matrix.
#pragma once

#include <optional>

#include "kernels/routines/solvers/spectra/spectrum.h"

namespace tileyard {

// Whether the basis would fill so much of the space that the iteration cannot run.
bool is_small(const Operator::Shape& a, const SpectrumRequest& request);

// The tile size that the operator must have for the request.
Index tile_for(const Operator::Shape& a, const SpectrumRequest& request);

// Of one cycle on a dense matrix. Slow steps count as the operations of a large product in that time.
double cycle_flops(const Operator::Shape& a, const SpectrumRequest& request);

// `a` is not small. Reports `iterations`, and fails with Reason::not_converged at the limit.
Spectrum block_krylov(Flow& flow, const Operator& a, const SpectrumRequest& request);

// The same, but it gives nothing after so many cycles.
std::optional<Spectrum> try_block_krylov(Flow& flow, const Operator& a, const SpectrumRequest& request,
                                         Index cycles);

}  // namespace tileyard
