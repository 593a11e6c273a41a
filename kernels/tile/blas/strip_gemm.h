// A product of doubles that calls OpenBLAS's packing routines and its inner kernel in an order made for
// tiles.
#pragma once

#include "kernels/tile/blas/blas.h"

namespace tileyard::blas {

// As blas::gemm. Those routines are not in OpenBLAS's public interface. So they are used only with its AVX2
// and AVX-512 kernels, for which the order is tuned, and only if a trial product agrees with cblas_dgemm.
// Otherwise, or if cblas_dgemm is faster for the shape, false, with nothing done.
bool strip_gemm(Trans trans_a, Trans trans_b, double alpha, Block<const double> a, Block<const double> b,
                double beta, Block<double> c, OperandStamps stamps);

}  // namespace tileyard::blas
