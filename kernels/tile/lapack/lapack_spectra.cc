#include "kernels/tile/lapack/lapack_spectra.h"

#include <vector>

#include "kernels/tile/lapack/fortran.h"

namespace tileyard::lapack {

template <class T>
using Syevd = void(Letter job, Letter uplo, Int n, T* a, Int lda, T* values, T* work, Int lwork, int* iwork,
                   Int liwork, int* info, Length, Length);
template <class T>
using Heevd = void(Letter job, Letter uplo, Int n, T* a, Int lda, Real<T>* values, T* work, Int lwork,
                   Real<T>* rwork, Int lrwork, int* iwork, Int liwork, int* info, Length, Length);
template <class T>
using RealGesdd = void(Letter job, Int m, Int n, T* a, Int lda, T* values, T* u, Int ldu, T* vt, Int ldvt,
                       T* work, Int lwork, int* iwork, int* info, Length);
template <class T>
using ComplexGesdd = void(Letter job, Int m, Int n, T* a, Int lda, Real<T>* values, T* u, Int ldu, T* vh,
                          Int ldvh, T* work, Int lwork, Real<T>* rwork, int* iwork, int* info, Length);
extern "C" {
Syevd<float> ssyevd_;
Syevd<double> dsyevd_;
Heevd<std::complex<float>> cheevd_;
Heevd<std::complex<double>> zheevd_;
RealGesdd<float> sgesdd_;
RealGesdd<double> dgesdd_;
ComplexGesdd<std::complex<float>> cgesdd_;
ComplexGesdd<std::complex<double>> zgesdd_;
}

// A complex routine's real workspace takes the start of `work`.
template <class T>
bool heevd(Block<T> a, Real<T>* values, std::span<T> work) {
  const Index n = a.rows, integers = 5 * n + 3;
  std::vector<int> iwork(integers);
  const auto routine = pick<T>(ssyevd_, dsyevd_, cheevd_, zheevd_);
  int info = 0;
  if constexpr (is_complex(type_of<T>)) {
    const Index pairs = n * n + 3 * n + 1;
    routine("V", "L", Integer(n), a.data, Integer(a.ld), values, work.data() + pairs,
            Integer(std::ssize(work) - pairs), reinterpret_cast<Real<T>*>(work.data()), Integer(2 * pairs),
            iwork.data(), Integer(integers), &info, 1, 1);
  } else {
    routine("V", "L", Integer(n), a.data, Integer(a.ld), values, work.data(), Integer(std::ssize(work)),
            iwork.data(), Integer(integers), &info, 1, 1);
  }
  return info == 0;
}

template <class T>
bool gesdd(Block<T> a, Real<T>* values, Block<T> u, Block<T> vh, std::span<T> work) {
  std::vector<int> iwork(8 * a.rows);
  const auto routine = pick<T>(sgesdd_, dgesdd_, cgesdd_, zgesdd_);
  const Integer n(a.rows);
  int info = 0;
  if constexpr (is_complex(type_of<T>)) {
    const Index pairs = (5 * a.rows * a.rows + 7 * a.rows + 1) / 2;
    routine("S", n, n, a.data, Integer(a.ld), values, u.data, Integer(u.ld), vh.data, Integer(vh.ld),
            work.data() + pairs, Integer(std::ssize(work) - pairs), reinterpret_cast<Real<T>*>(work.data()),
            iwork.data(), &info, 1);
  } else {
    routine("S", n, n, a.data, Integer(a.ld), values, u.data, Integer(u.ld), vh.data, Integer(vh.ld),
            work.data(), Integer(std::ssize(work)), iwork.data(), &info, 1);
  }
  return info == 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)                             \
  template bool heevd<T>(Block<T>, Real<T>*, std::span<T>); \
  template bool gesdd<T>(Block<T>, Real<T>*, Block<T>, Block<T>, std::span<T>)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::lapack
