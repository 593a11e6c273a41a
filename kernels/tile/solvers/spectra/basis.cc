// Steps in extending an orthonormal basis by a block of columns.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/tile/shapes/inspection.h"

namespace tileyard {
namespace {

template <class T>
void store_block(Tile<const T> w, Tile<T> v, Index col) {
  for (Index j = 0; j < w.cols(); ++j) std::copy_n(w.column(j), w.rows(), v.column(col + j));
}

template <class T>
void basis_perturb(Tile<const double> norms, Tile<const T> noise, Tile<T> w) {
  const Real<T> level =
      4 * std::numeric_limits<Real<T>>::epsilon() / std::sqrt(static_cast<Real<T>>(w.array().rows));
  for (Index j = 0; j < w.cols(); ++j) {
    const auto norm = static_cast<Real<T>>(norms[j]);
    for (Index i = 0; i < w.rows(); ++i)
      w(i, j) = norm == 0 ? noise(i, j) : w(i, j) / norm + level * noise(i, j);
  }
}

// To first order, which is exact to rounding: the inverse of the Cholesky factor of G.
template <class T>
void basis_correction(Tile<T> g) {
  for (Index j = 0; j < g.cols(); ++j) {
    for (Index i = 0; i < g.rows(); ++i)
      g(i, j) = i < j ? -g(i, j) : i > j ? T(0) : (3 - std::real(g(j, j))) / 2;
  }
}

double inspect_store(TileShape w, TileShape v, Index col) {
  require_fit(w.rows() <= v.rows() && col >= 0 && col <= v.cols() - w.cols(), "store_block",
              "a W that lies within V from that column on");
  return 0;
}
double inspect_perturb(TileShape norms, TileShape noise, TileShape w) {
  require_fit(norms.size() == w.cols() && Extent(noise) == Extent(w), "basis_perturb",
              "a norm for each column, and noise for each element");
  return 3 * static_cast<double>(w.size());
}

TILEYARD_GENERIC_KERNEL(store_block, .parameters = "W, V, col=0",
                        .summary = "Copies W into the top of V, from a column on.",
                        .inspect = inspector<inspect_store>);
TILEYARD_GENERIC_KERNEL(
    basis_perturb, .parameters = "norms, noise, W",
    .summary = "Normalises the columns of W, and adds noise of the size of rounding errors.",
    .inspect = inspector<inspect_perturb>);
TILEYARD_GENERIC_KERNEL(basis_correction, .parameters = "G",
                        .summary = "From G = Xᴴ X, near I, the triangle that makes X orthonormal again.");

}  // namespace
}  // namespace tileyard
