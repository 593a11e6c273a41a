// Between the diagonal of a matrix and a vector whose tiles are as high as the matrix's.
#include <tileyard/kernel.h>

#include "kernels/tile/numbers/wrapping.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

void get_diagonal(Tile<const void> any, Tile<void> vector) {
  with_any_type(any.type(), [&]<class T>() {
    const Tile<const T> a = any.as<T>();
    const Tile<T> d = vector.as<T>();
    for_each_on_diagonal(a, [&](Index i, Index j) { d[i] = a(i, j); });
  });
}

double inspect_get(TileShape a, TileShape d) {
  require_fit(d.size() >= std::min(a.rows(), a.first_col() + a.cols() - a.first_row()));
  return 0;
}

// A vector of one element stands for a number.
void add_to_diagonal(Tile<const void> vector, Tile<void> any) {
  with_any_type(any.type(), [&]<class T>() {
    const Tile<T> a = any.as<T>();
    const Tile<const T> d = vector.as<T>();
    for_each_on_diagonal(a, [&](Index i, Index j) {
      a(i, j) = static_cast<T>(wrapping(a(i, j)) + wrapping(d[d.size() == 1 ? 0 : i]));
    });
  });
}

double inspect_add_diagonal(TileShape d, TileShape a) { return d.size() == 1 ? 0 : inspect_get(a, d); }

TILEYARD_KERNEL(get_diagonal, .parameters = "A, D",
                .summary = "Copies each element of A on its array's diagonal to the same row of D.",
                .inspect = inspector<inspect_get>);
TILEYARD_KERNEL(add_to_diagonal, .parameters = "D, A",
                .summary = "Adds the same row of D to each element of A on its array's diagonal.",
                .inspect = inspector<inspect_add_diagonal>);

}  // namespace
}  // namespace tileyard
