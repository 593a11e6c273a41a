// Scaling, adding and setting whole tiles.
#include <tileyard/kernel.h>

#include "kernels/tile/numbers/element_cast.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard {
namespace {

template <class T>
void axpy(Tile<const T> x, Tile<T> y, Complex alpha) {
  const Dense<T> dense(x);
  const T* from = dense.block().data;
  const T factor = element_cast<T>(alpha);
  const Index size = y.size();
  if (factor == T(1)) {
    for (Index k = 0; k < size; ++k) y[k] += from[k];
  } else {
    for (Index k = 0; k < size; ++k) y[k] += factor * from[k];
  }
}

double inspect_axpy(TileShape x, TileShape y, Complex alpha) {
  same_shape(x, y);
  require_factor_fits(y, alpha);
  return flops(y, 2 * volume(y.rows(), y.cols()));
}

template <class T>
void scal(Tile<T> x, Complex alpha) {
  const T factor = element_cast<T>(alpha);
  if (factor == T(0)) return std::fill(x.begin(), x.end(), T(0));
  for (T& element : x) element *= factor;
}

void require_real_on_hermitian_diagonal(const TileShape& a, Complex number, const char* parameter) {
  if (number.imag() != 0 && a.structure() == Structure::symmetric && is_half_stored(a)) {
    throw invalid_input(a.array().name, " is Hermitian and has a real diagonal, so ", parameter,
                        " cannot be complex there: give it the structure full");
  }
}

double inspect_scal(TileShape x, Complex alpha) {
  require_factor_fits(x, alpha);
  require_real_on_hermitian_diagonal(x, alpha, "alpha");
  return flops(x, volume(x.rows(), x.cols()));
}

void laset(Tile<void> any, Complex alpha, Complex beta) {
  with_any_type(any.type(), [&]<class T>() {
    const Tile<T> a = any.as<T>();
    std::fill(a.begin(), a.end(), element_cast<T>(alpha));
    for_each_on_diagonal(a, [&](Index i, Index j) { a(i, j) = element_cast<T>(beta); });
  });
}

double inspect_laset(TileShape a, Complex alpha, Complex beta) {
  for (const Complex number : {alpha, beta}) {
    require_factor_fits(a, number);
    // A larger integer may have been rounded on its way into a double.
    const bool rounded = is_integer(a.type()) && std::abs(number.real()) >= 0x1p53;
    if (rounded || !with_any_type(a.type(), [&]<class T>() { return fits<T>(number, true); })) {
      throw invalid_input(a.array().name, " holds ", name_of(a.type()), ", so laset cannot set it to ",
                          number.imag() == 0 ? concat(number.real()) : concat(number),
                          rounded ? " exactly: add the number to an array of zeros" : "");
    }
  }
  require_real_on_hermitian_diagonal(a, beta, "beta");
  return 0;
}

void tril(Tile<void> any) {
  with_any_type(any.type(), [&]<class T>() {
    const Tile<T> a = any.as<T>();
    for (Index j = 0; j < a.cols(); ++j) {
      std::fill_n(a.column(j), std::clamp<Index>(a.first_col() + j - a.first_row(), 0, a.rows()), T(0));
    }
  });
}

double inspect_tril(TileShape a) {
  if (a.structure() == Structure::symmetric && is_half_stored(a) && a.size() > 1) {
    throw invalid_input(a.array().name, " is symmetric, so it cannot have zeros in one half only: give it ",
                        "the structure lower");
  }
  return 0;
}

TILEYARD_GENERIC_KERNEL(axpy, .parameters = "X, Y, alpha=1", .summary = "Y = alpha X + Y.",
                        .inspect = inspector<inspect_axpy>);
TILEYARD_GENERIC_KERNEL(scal, .parameters = "X, alpha=1", .summary = "X = alpha X.",
                        .inspect = inspector<inspect_scal>);
TILEYARD_KERNEL(laset, .parameters = "A, alpha=0, beta=0",
                .summary = "Sets elements on the array's diagonal to beta, and the others to alpha.",
                .inspect = inspector<inspect_laset>);
TILEYARD_KERNEL(tril, .parameters = "A", .summary = "Sets the elements above the array's diagonal to zero.",
                .inspect = inspector<inspect_tril>);

}  // namespace
}  // namespace tileyard
