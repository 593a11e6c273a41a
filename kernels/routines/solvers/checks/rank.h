#pragma once

#include "kernels/routines/solvers/factors/geqrf.h"

namespace tileyard {

// Waits for an estimate of the 2-norm condition of the square `upper` factor R of a QR, were its columns of
// length 1.
double scaled_condition(Flow& flow, const Array& r);

// Above this condition, a column of R may depend on the others but for rounding.
double suspect_condition(const Reflectors& q);

}  // namespace tileyard
