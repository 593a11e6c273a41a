// What eigsh and svds are asked for, and what they find.
#pragma once

#include <tileyard/flow.h>

#include "kernels/routines/solvers/spectra/operator.h"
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
  bool residuals;
};

// Of the scaled matrix. At least k of each, the most wanted first.
struct Spectrum {
  Array values;       // float64 in one tile; an iteration adds an estimate of ‖A‖₂
  Array left, right;  // the same array for eigenpairs
  Array residuals;    // float64:  ‖Aᴴ left - value right‖₂
};

// Fails with Reason::invalid_input unless `a` can answer the request.
void require_valid(Flow& flow, const Operator::Shape& a, const SpectrumRequest& request);

// Of a dense or a sparse matrix. Its tile is that of the results.
Operator::Shape shape_of(const Value& a, std::string_view purpose);

// The request for the values of a Spectrum.
inline ArraySpec values_spec(Index count) {
  return {.rows = count, .cols = 1, .tile_height = count, .distribution = Distribution::single};
}

// The tile size of the blocks for a sparse matrix.
Index sparse_tile(const Operator::Shape& a);

// The matrix itself, or a sparse one filled out.
Array as_dense(Flow& flow, const Value& a, std::string_view purpose);

// What rounding in a product allows, relative to the largest value.
double attainable(const Operator::Shape& a);

// Waits for the first `count` numbers of a float64 vector.
std::vector<double> first_numbers(Flow& flow, const Array& vector, Index count);

// `count` values and vectors of the square tile `h`, which it destroys, without residuals. The basis of `h`
// begins with the `known` vectors of the last cycle, which may have their product_sizes.
Spectrum spectrum_of_tile(Flow& flow, const Array& h, const SpectrumRequest& request, Index count,
                          Index known = 0, const Array& sizes = {});

// Set the residuals. The first overwrites `product` = Aᴴ left, which like `right` is one tile wide.
void measure(Flow& flow, Spectrum& spectrum, const Array& product);
void measure_directly(Flow& flow, Spectrum& spectrum, const Operator& a);

// A record with the first k of each, in the precision and the tiles of `a`. Values and residuals are
// multiplied by 2 to that power.
Record spectrum_record(Flow& flow, const Operator::Shape& a, const SpectrumRequest& request,
                       const Spectrum& spectrum, int exponent);

}  // namespace tileyard
