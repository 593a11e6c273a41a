// A second opinion on a matrix that looks singular. Scaling by the largest elements can leave a sparse matrix
// with graded columns, such as a band, very far from its best condition.
#pragma once

#include <functional>

#include "kernels/routines/solvers/factors/factors.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

// Whether the condition of these factors is beyond the limit, but another scaling might bring it back.
bool may_be_badly_scaled(const Factors& factors);

// Nearly the best scaling of `a`, found with its factors and their present row sizes.
Scaling rebalance(Flow& flow, const MatrixView& a, const Factors& factors, const Array& rows);

// Takes `condition`, under the new scaling, if it is the better one, and warns if that saves the matrix.
void reconsider(Warnings& warnings, Factors& factors, double condition);

// Waits for an estimate of ‖ |op(A)⁻¹| E |x| ‖∞ / ‖x‖∞, which times ε is the relative error of a solution x
// if ε E bounds the backward error. `errors` gives E w. With E = |op(A)| this is Skeel's condition.
double condition_of_solution(Flow& flow, const Factors& factors, Trans trans, const Array& x,
                             const std::function<Array(const Array& w)>& errors);

// The largest such condition that leaves three digits.
double solution_limit(ElementType type);

// Some scaling makes any triangular matrix look well conditioned, but only for solutions that are graded to
// match. So if the factors were rebalanced, this fails with Reason::singular unless rounding errors in op(A)
// and B leave this X some correct digits.
void require_determined(Flow& flow, const MatrixView& a, const Factors& factors, Trans trans, const Array& x);

}  // namespace tileyard
