// The layouts that the solvers work in. None is replicated, since their tasks write several arrays at once.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Full, floating-point, in square tiles, and cyclic unless it has one owner; otherwise like `a`.
ArraySpec working_spec(const Array& a);

// An array of that layout which the caller may overwrite: `a` itself if it suits and has been given up.
Array working_copy(Flow& flow, const Array& a, const ArraySpec& spec, bool overwrite);

// The `overwrite` of a routine that reports a residual. It is not a bool, or a workflow would set it for
// every temporary. It does not hold if B is A itself, since B is read after the factorisation.
bool is_given_up(const Value& overwrite, const Array& a, const Array& b);

// `rows` x `cols`, in the square tiles of `a`, with the default distribution.
ArraySpec spec_beside(const Array& a, Index rows, Index cols, ElementType type);

// A new copy of `b` for a solve with the square-tiled `a` to overwrite, promoted to hold the solution.
Array solution_from(Flow& flow, const Array& a, const Array& b);

// A new array of this request, with the tiles of `a`: diag(A, I), where only a square A may get more columns.
Array padded_with_identity(Flow& flow, const Array& a, const ArraySpec& spec);

// A new float64 vector of zeros.
Array zero_vector(Flow& flow, Index size, Index tile_height);

// The distance from 1 to the next number.
double epsilon(ElementType type);

inline Span all_rows(const Array& a) { return {0, a.tile_rows()}; }

}  // namespace tileyard
