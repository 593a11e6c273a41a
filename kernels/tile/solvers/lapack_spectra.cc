#include <limits>
#include <vector>

#include "kernels/tile/solvers/fortran.h"
#include "kernels/tile/solvers/lapack.h"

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

namespace {

// `squares` n², which covers what LAPACK's manual asks for, and room for its blocked code.
Index workspace(Index squares, Index n) {
  const Index size = squares * n * n + 256 * n + 8192;
  if (size > std::numeric_limits<int>::max()) {
    throw invalid_input("a projected problem of order ", n, " is too large for LAPACK: ask for a smaller k");
  }
  return size;
}

}  // namespace

template <class T>
bool heevd(Block<T> a, Real<T>* values) {
  const Index size = workspace(2, a.rows), integers = 5 * a.rows + 3;
  std::vector<T> work(size);
  std::vector<int> iwork(integers);
  const auto routine = pick<T>(ssyevd_, dsyevd_, cheevd_, zheevd_);
  int info = 0;
  if constexpr (is_complex(type_of<T>)) {
    std::vector<Real<T>> rwork(size);
    routine("V", "L", Integer(a.rows), a.data, Integer(a.ld), values, work.data(), Integer(size),
            rwork.data(), Integer(size), iwork.data(), Integer(integers), &info, 1, 1);
  } else {
    routine("V", "L", Integer(a.rows), a.data, Integer(a.ld), values, work.data(), Integer(size),
            iwork.data(), Integer(integers), &info, 1, 1);
  }
  return info == 0;
}

template <class T>
bool gesdd(Block<T> a, Real<T>* values, Block<T> u, Block<T> vh) {
  const Index size = workspace(is_complex(type_of<T>) ? 1 : 4, a.rows);
  std::vector<T> work(size);
  std::vector<int> iwork(8 * a.rows);
  const auto routine = pick<T>(sgesdd_, dgesdd_, cgesdd_, zgesdd_);
  const Integer n(a.rows);
  int info = 0;
  if constexpr (is_complex(type_of<T>)) {
    std::vector<Real<T>> rwork(workspace(5, a.rows));
    routine("S", n, n, a.data, Integer(a.ld), values, u.data, Integer(u.ld), vh.data, Integer(vh.ld),
            work.data(), Integer(size), rwork.data(), iwork.data(), &info, 1);
  } else {
    routine("S", n, n, a.data, Integer(a.ld), values, u.data, Integer(u.ld), vh.data, Integer(vh.ld),
            work.data(), Integer(size), iwork.data(), &info, 1);
  }
  return info == 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)               \
  template bool heevd<T>(Block<T>, Real<T>*); \
  template bool gesdd<T>(Block<T>, Real<T>*, Block<T>, Block<T>)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);

}  // namespace tileyard::lapack
