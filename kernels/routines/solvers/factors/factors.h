// A factored square matrix, and solves and products with it.
#pragma once

#include <tileyard/flow.h>

#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/solvers/factors/permutation.h"
#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {

enum class Method {
  cholesky,      // A = L Lᴴ
  lu,            // P diag(row_sizes)⁻¹ A = L U
  qr,            // diag(row_sizes)⁻¹ A = Q R
  substitution,  // A is a triangle of `matrix`
};

struct Factors {
  Method method = Method::lu;
  Array matrix;
  Array pivots;                     // of LU
  Reflectors q;                     // of QR, whose `v` is the matrix
  Region triangle = Region::whole;  // of a substitution
  Array row_sizes;                  // empty if rows were not scaled
  Value condition;                  // of the equilibrated matrix; empty if it was not estimated
  bool rebalanced = false;          // only an unusual scaling has brought the condition within the limit

  bool is_cholesky() const { return method == Method::cholesky; }
};

// X = op(A)⁻¹ X, where X has the factors' tile height.
void solve_in_place(Flow& flow, const Factors& factors, const Array& x, Trans trans = Trans::n);

// X = A X, or with `adjoint` Aᴴ X, for factors by LU or Cholesky whose rows were not scaled. X has their
// type.
void multiply_in_place(Flow& flow, const Factors& factors, const Array& x, bool adjoint = false);

// A new vector. Its product, with a change of sign for each interchange, is det A, or for Cholesky its root.
Array determinant_terms(Flow& flow, const Factors& factors);

}  // namespace tileyard
