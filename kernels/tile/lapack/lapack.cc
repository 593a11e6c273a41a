#include "kernels/tile/lapack/lapack.h"

#include "kernels/tile/lapack/fortran.h"

namespace tileyard::lapack {

template <class T>
using Getrf = void(Int m, Int n, T* a, Int lda, int* pivots, int* info);
TILEYARD_FORTRAN(getrf, Getrf);

template <class T>
using Nrm2 = Real<T>(Int n, const T* x, Int step);
extern "C" {
Nrm2<float> snrm2_;
Nrm2<double> dnrm2_;
Nrm2<std::complex<float>> scnrm2_;
Nrm2<std::complex<double>> dznrm2_;
}

template <class T>
void getrf(Block<T> a, int* pivots) {
  int info = 0;
  getrf_of<T>(Integer(a.rows), Integer(a.cols), a.data, Integer(a.ld), pivots, &info);
}

template <class T>
Real<T> nrm2(const T* x, Index count) {
  return pick<T>(snrm2_, dnrm2_, scnrm2_, dznrm2_)(Integer(count), x, Integer(1));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)           \
  template void getrf<T>(Block<T>, int*); \
  template Real<T> nrm2<T>(const T*, Index)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::lapack
