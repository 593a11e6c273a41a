// What eigsh and svds are asked for, and what they find.
#pragma once

#include <tileyard/flow.h>

#include "kernels/tile/solvers/handles.h"

namespace tileyard {

struct SpectrumRequest {
  const char* purpose;  // the routine's name
  bool singular;        // triplets of any matrix, or else eigenpairs of a Hermitian one
  Which which;
  Index k;
  double tol;
  Index max_iterations;
  Index seed;
};

// At least k of each, the most wanted first.
struct Spectrum {
  Array values;       // float64, and one more: an estimate of ‖A‖₂
  Array left, right;  // the same array for eigenpairs
  Array residuals;    // float64:  ‖Aᴴ left - value right‖₂
};

// Fails with Reason::invalid_input unless `a` can answer the request.
void require_valid(const Array& a, const SpectrumRequest& request);

// A new float64 tile for the values of `count` vectors and the norm.
Array values_tile(Flow& flow, Index count);

// Set the residuals. The first overwrites `product` = Aᴴ left, which like `right` is one tile wide.
void measure(Flow& flow, Spectrum& spectrum, const Array& product);
void measure_directly(Flow& flow, Spectrum& spectrum, const Array& a);

// A record with the first k of each, in the tiles and the precision of `a`.
Record spectrum_record(Flow& flow, const Array& a, const SpectrumRequest& request, const Spectrum& spectrum);

}  // namespace tileyard
