#include <tileyard/kernel.h>

#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class T>
void potrf(Task task, Tile<T> a) {
  const Index info = shared::potrf<T>(task, a);
  if (info == 0) return;
  const Index order = a.first_row() + info;
  throw Error(Reason::not_positive_definite,
              concat(a.array().name, " is not positive definite: the leading minor of order ", order,
                     " is not positive"),
              order);
}

double inspect_potrf(TileShape a) {
  if (a.rows() != a.cols()) throw invalid_input("the tile must be square, not ", Extent(a));
  if (a.structure() == Structure::upper) {
    throw invalid_input("the factor is lower triangular, but ", a.array().name, " stores its upper triangle");
  }
  return flops(a, volume(a.rows(), a.rows(), a.rows()) / 3);
}

TILEYARD_GENERIC_KERNEL(potrf, .parameters = "A",
                        .summary = "Overwrites the lower triangle of A with its Cholesky factor.",
                        .inspect = inspector<inspect_potrf>);

}  // namespace
}  // namespace tileyard
