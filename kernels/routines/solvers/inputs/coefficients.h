// A square matrix on its way to being factored.
#pragma once

#include <tileyard/flow.h>

#include "kernels/routines/solvers/inputs/pivoting.h"
#include "kernels/routines/solvers/inputs/scaling.h"

namespace tileyard {

enum class Assume { gen, pos };
constexpr const char* choices(Assume) { return "gen|pos"; }

// A routine's `check` and `check_finite`.
struct Checks {
  Checks(bool check, bool check_finite) : answer(check), input(check && check_finite) {}

  bool answer;  // judge the condition, the growth and the range of the result
  bool input;   // refuse NaN, infinity, and a `pos` matrix that is not Hermitian
};

// A square matrix that has passed its checks, in the type and the layout to factor it in.
struct Coefficients {
  Array matrix;  // full, or with `pos` full or symmetric
  Assume assume = Assume::gen;
  bool writable = false;  // it was given up, or is a copy
  bool judged = false;  // the answer is to be judged, which that from a matrix with NaN or infinity cannot be
  Scaling scaling;      // if it is judged
  Pivoting pivoting = Pivoting::automatic;
};

// `purpose` is the routine's name. With `pos`, an array that stores a triangle stands for a Hermitian matrix.
Coefficients coefficients(Flow& flow, const Array& a, ElementType type, Assume assume, bool overwrite,
                          Checks checks, std::string_view purpose, Pivoting pivoting = Pivoting::automatic);

Scaling scaling_of(Flow& flow, const Coefficients& a);

// For a routine whose result is a few numbers. It overwrites a temporary only to save memory, so a small
// matrix is better kept, in case LU fails on it.
inline void keep_if_small(Coefficients& a) {
  constexpr Index kLargestOrder = 2048;
  if (a.judged && a.assume == Assume::gen && a.matrix.rows() <= kLargestOrder) a.writable = false;
}

// Fails unless `a` is an array or a record, and if it is a factorisation that `assume` contradicts.
void require_matrix_or_factors(const Value& a, std::string_view purpose, Assume assume = Assume::gen);

// Fails for a sparse matrix that is not said to be positive definite.
void require_positive_if_sparse(const Value& a, Assume assume, std::string_view purpose);

}  // namespace tileyard
