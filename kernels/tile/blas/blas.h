// Level-3 BLAS and the Cholesky factor, for the four floating-point types, on the calling thread.
//
// Name the type, and pass tiles or blocks: `blas::gemm<T>(Trans::n, Trans::c, -1, a, b, 1, c)`.
// Shapes are not checked, and empty blocks are allowed. With beta = 0, C is not read.
#pragma once

#include "kernels/tile/shapes/block.h"

namespace tileyard::blas {

// The stamp of an operand that is a whole tile, and otherwise 0. It can save time, and changes no result.
struct OperandStamps {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
};

// C = alpha op(A) op(B) + beta C.
template <class T>
void gemm(Trans trans_a, Trans trans_b, T alpha, Block<const T> a, Block<const T> b, T beta, Block<T> c,
          OperandStamps stamps = {});

// C = A B + beta C, for a Hermitian A of which it reads the lower triangle.
template <class T>
void hemm(Block<const T> a, Block<const T> b, T beta, Block<T> c);

// One triangle of C = alpha A Aᴴ + beta C, or with `trans` of C = alpha Aᴴ A + beta C.
template <class T>
void herk(Uplo uplo, Trans trans, Real<T> alpha, Block<const T> a, Real<T> beta, Block<T> c);

// B = alpha op(A)⁻¹ B, or on the right B = alpha B op(A)⁻¹. Most of the work is done by gemm.
template <class T>
void trsm(Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b);

// B = alpha op(A) B, or on the right B = alpha B op(A).
template <class T>
void trmm(Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b);

// A = L Lᴴ in the lower triangle. Returns 0, or the order of the first leading minor that is not a positive
// finite number.
template <class T>
Index potrf(Block<T> a);

}  // namespace tileyard::blas
