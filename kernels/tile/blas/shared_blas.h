// BLAS that idle workers can help with, for the tasks that all others wait for. The pieces follow from the
// shapes alone, so the bits do not depend on who helps. Each packs its own operands, which costs up to a
// sixth more in all.
#pragma once

#include <tileyard/subtasks.h>

#include "kernels/tile/blas/blas.h"

namespace tileyard::shared {

// As in blas.h.
template <class T>
void gemm(Task task, Trans trans_a, Trans trans_b, T alpha, Block<const T> a, Block<const T> b, T beta,
          Block<T> c);
template <class T>
void herk(Task task, Uplo uplo, Trans trans, Real<T> alpha, Block<const T> a, Real<T> beta, Block<T> c);
template <class T>
void trsm(Task task, Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b);
template <class T>
Index potrf(Task task, Block<T> a);

// Cuts `extent` lines of so many flops each into nearly equal pieces, which are worth a worker's coming for.
class Pieces {
 public:
  Pieces(Index extent, Index flops_of_a_line, Index fewest_lines, Index most_pieces = 32);

  Index count() const { return (extent_ + size_ - 1) / size_; }
  Index first(Index piece) const { return piece * size_; }
  Index size(Index piece) const { return std::min(size_, extent_ - first(piece)); }

  // Calls body(first, size) for each.
  template <class Body>
  void share(Task task, const Body& body) const {
    if (count() == 1) return body(0, extent_);
    parallel_for(task, 0, count(), [&](Index piece) { body(first(piece), size(piece)); });
  }

 private:
  Index extent_, size_;
};

}  // namespace tileyard::shared
