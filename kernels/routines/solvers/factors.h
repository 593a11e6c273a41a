// A factored square matrix: making one for a solve, taking one from a record, and solving with it.
#pragma once

#include <tileyard/flow.h>

#include "kernels/routines/solvers/scaling.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

enum class Assume { gen, pos };
constexpr const char* choices(Assume) { return "gen|pos"; }

// A = L Lᴴ, or P diag(row_sizes)⁻¹ A = L U.
struct Factors {
  Array matrix;
  Array pivots;     // empty for Cholesky
  Array row_sizes;  // empty if rows were not scaled
  Value condition;  // of the equilibrated matrix; empty if it was not estimated

  bool is_cholesky() const { return pivots.empty(); }
};

// A square matrix that has passed its checks, in the type and the layout to factor it in.
struct Coefficients {
  Array matrix;  // full, or with `pos` full or symmetric
  Assume assume = Assume::gen;
  bool writable = false;  // it was given up, or is a copy
};

// `purpose` is the routine's name. With `pos`, an array that stores a triangle stands for a Hermitian matrix.
Coefficients coefficients(Flow& flow, const Array& a, ElementType type, Assume assume, bool overwrite,
                          bool check, std::string_view purpose);

Scaling scaling_of(Flow& flow, const Coefficients& a);

// Rows are equilibrated for LU, without which partial pivoting picks a row for its units. With `estimate`,
// this waits for the condition, and factors an intact matrix again if a better scaling may save it.
Factors factor(Flow& flow, Warnings& warnings, const Coefficients& a, bool estimate);

// Of the matrix as it is. A zero pivot of LU stays on the diagonal.
Factors factor_unscaled(Flow& flow, const Coefficients& a);

// From the result of lu or cho_factor.
Factors factors_of(const Record& record, std::string_view purpose);

// The same, ready to solve with: fails if they are singular, or with `check` were found to be nearly so.
Factors regular_factors_of(Flow& flow, Warnings& warnings, const Record& record, bool check,
                           std::string_view purpose);

// X = op(A)⁻¹ X, where X has the factors' tile height.
void solve_in_place(Flow& flow, const Factors& factors, const Array& x, Trans trans = Trans::n);

// Fails for a sparse matrix that is not said to be positive definite.
void require_positive_if_sparse(const Value& a, Assume assume, std::string_view purpose);

// Fails unless `a` is an array or a record.
void require_matrix_or_factors(const Value& a, std::string_view purpose);

}  // namespace tileyard
