// What eigsh and svds are asked for, and what they find.
#pragma once

#include <tileyard/flow.h>

#include "kernels/routines/solvers/spectra/scaled_matrix.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {

struct SpectrumRequest {
  const char* purpose;  // the routine's name
  bool singular;        // triplets of any matrix, or else eigenpairs of a Hermitian one
  Which which;
  Index k;
  double tol;
  Index max_iterations;
  Index seed;
  Array start;  // a vector of the first block, or empty
  Index basis;  // the fewest vectors in the basis
};

// Of the scaled matrix. At least k of each, the most wanted first.
struct Spectrum {
  Array values;       // float64, and one more: an estimate of ‖A‖₂
  Array left, right;  // the same array for eigenpairs
  Array residuals;    // float64:  ‖Aᴴ left - value right‖₂
};

// Fails with Reason::invalid_input unless `a` can answer the request.
void require_valid(Flow& flow, const Array& a, const SpectrumRequest& request);

// `count` values and vectors of the square tile `h`, which it destroys, without residuals. The basis of `h`
// begins with the `known` vectors of the last cycle, which may have their product_sizes.
Spectrum spectrum_of_tile(Flow& flow, const Array& h, const SpectrumRequest& request, Index count,
                          Index known = 0, const Array& sizes = {});

// Set the residuals. The first overwrites `product` = Aᴴ left, which like `right` is one tile wide.
void measure(Flow& flow, Spectrum& spectrum, const Array& product);
void measure_directly(Flow& flow, Spectrum& spectrum, const ScaledMatrix& a);

// A record with the first k of each, for the matrix as it was given, in its precision and in tiles this high.
Record spectrum_record(Flow& flow, const ScaledMatrix& scaled, const SpectrumRequest& request,
                       const Spectrum& spectrum, Index tile);

}  // namespace tileyard
