// Work on the diagonals of matrices and of their factors.
#include <tileyard/kernel.h>

#include <cmath>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

template <class T>
void make_diagonal_real(Tile<T> a) {
  for_each_on_diagonal(a, [&](Index i, Index j) { a(i, j) = std::real(a(i, j)); });
}

// The reflector I - τ v vᴴ has the determinant -τ / conj(τ), and is the identity if τ is zero. The τ lie on
// the diagonals of T's blocks.
template <class T>
void reflector_signs(Tile<const T> t, Tile<T> diagonal) {
  for (Index j = 0; j < t.cols(); ++j) {
    const T tau = t(j % t.rows(), j);
    if (tau != T(0)) diagonal[j] *= -tau / conjugate(tau);
  }
}

template <class T>
void determinant_terms(Tile<const T> diagonal, Tile<const double> sizes, Tile<Complex> terms) {
  for (Index k = 0; k < diagonal.size(); ++k) {
    const Complex pivot(diagonal[k]);
    const bool fits = std::isnormal(std::abs(pivot * sizes[k]));
    terms[2 * k] = fits ? pivot * sizes[k] : pivot;
    terms[2 * k + 1] = fits ? 1 : sizes[k];
  }
}

double inspect_reflector_signs(TileShape t, TileShape diagonal) {
  require_fit(t.cols() == diagonal.size(), "reflector_signs", "an element for each column of T");
  return static_cast<double>(t.cols());
}
double inspect_determinant_terms(TileShape diagonal, TileShape sizes, TileShape terms) {
  require_fit(sizes.size() == diagonal.size() && terms.size() == 2 * diagonal.size(), "determinant_terms",
              "a size and two terms for each element of the diagonal");
  return static_cast<double>(diagonal.size());
}

TILEYARD_GENERIC_KERNEL(make_diagonal_real, .parameters = "A",
                        .summary = "Drops the imaginary parts on the array's diagonal.");
TILEYARD_GENERIC_KERNEL(reflector_signs, .parameters = "T, diagonal",
                        .summary = "Multiplies each element by the determinant of its column's reflector.",
                        .inspect = inspector<inspect_reflector_signs>);
TILEYARD_GENERIC_KERNEL(determinant_terms, .parameters = "diagonal, sizes, terms",
                        .summary = "Each element times its size, as two factors that do not overflow.",
                        .inspect = inspector<inspect_determinant_terms>);

}  // namespace
}  // namespace tileyard
