// The commonest functions of a run of real numbers, several at a time.
#pragma once

#include <tileyard/types.h>

namespace tileyard::formula {

enum class Vectorised { exp, log, sin, cos, tanh };

// Whether `apply_to_run` may be called. Like OpenBLAS's choice of kernels, it decides the results' last bits.
bool has_vector_math();

// An element's result does not depend on its place in the run. Single precision is computed in double.
void apply_to_run(Vectorised function, const double* x, double* y, Index count);
void apply_to_run(Vectorised function, const float* x, float* y, Index count);

}  // namespace tileyard::formula
