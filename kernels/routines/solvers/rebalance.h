// A second opinion on a matrix that looks singular. Scaling by the largest elements can leave a sparse matrix
// with graded columns, such as a band, very far from its best condition.
#pragma once

#include "kernels/routines/solvers/factors.h"

namespace tileyard {

// Whether the condition of these factors is beyond the limit, but another scaling might bring it back.
bool may_be_badly_scaled(const Factors& factors);

// Nearly the best scaling of the full array `a`, found with its LU factors and their present row sizes.
Scaling rebalance(Flow& flow, const Array& a, const Factors& factors, const Array& rows);

// Takes `condition`, under the new scaling, if it is the better one, and warns if that saves the matrix.
void reconsider(Warnings& warnings, Factors& factors, double condition);

}  // namespace tileyard
