// Products with the reflectors [I; V] that eliminate a whole tile against a triangle.
#pragma once

#include <memory>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/blas/thin_gemm.h"

namespace tileyard {

// [top; C] = (I - [I; V] op(T) [I; V]ᴴ) [top; C], for one block of reflectors. `w` is scratch like `top`.
template <class T>
void reflect_stacked(bool adjoint, Block<const T> v, Block<const T> t, Block<T> top, Block<T> c, Block<T> w) {
  for (Index j = 0; j < c.cols; ++j) std::copy_n(top.column(j), v.cols, w.column(j));
  blas::thin_gemm<T>(Trans::c, 1, v, c, 1, w);
  blas::trmm<T>(Side::left, Uplo::upper, adjoint ? Trans::c : Trans::n, Diag::nonunit, 1, t, w);
  for (Index j = 0; j < c.cols; ++j) {
    for (Index i = 0; i < v.cols; ++i) top(i, j) -= w(i, j);
  }
  blas::gemm<T>(Trans::n, Trans::n, -1, v, w, 1, c);
}

// The same with scratch of its own.
template <class T>
void reflect_stacked(bool adjoint, Block<const T> v, Block<const T> t, Block<T> top, Block<T> c) {
  const auto scratch = std::make_unique_for_overwrite<T[]>(v.cols * c.cols);
  reflect_stacked<T>(adjoint, v, t, top, c, {scratch.get(), v.cols, c.cols, v.cols});
}

// Calls body(first, count) for the columns of a product with reflectors: with `split`, in pieces that idle
// workers can take.
template <class Body>
void for_columns(Task task, bool split, Index columns, Index flops_of_a_column, const Body& body) {
  shared::Pieces(columns, flops_of_a_column, 48, split ? 16 : 1).share(task, body);
}

}  // namespace tileyard
