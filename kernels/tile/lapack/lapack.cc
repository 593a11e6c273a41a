#include "kernels/tile/lapack/lapack.h"

#include <algorithm>
#include <complex>
#include <memory>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <lapacke.h>

#include "kernels/tile/blas/cblas_call.h"

// LAPACKE has no wrappers for these.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void dlaed4_(const int* n, const int* i, const double* d, const double* z, double* delta,
                        const double* rho, double* root, int* info);
extern "C" void dlasd4_(const int* n, const int* i, const double* d, const double* z, double* delta,
                        const double* rho, double* root, double* work, int* info);
// NOLINTEND(readability-identifier-naming)

// LAPACKE's _work functions hand column-major arguments straight on: they neither allocate nor look for NaN.
namespace tileyard::lapack {
namespace {

using blas::count;
using blas::ld;
using blas::pick;

template <class T>
char trans_of(bool adjoint) {
  if (!adjoint) return 'N';
  return is_complex(type_of<T>) ? 'C' : 'T';
}

}  // namespace

template <class T>
void getrf(Block<T> a, int* pivots) {
  const auto routine =
      pick<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work, LAPACKE_zgetrf_work);
  routine(LAPACK_COL_MAJOR, count(a.rows), count(a.cols), a.data, ld(a), pivots);
}

template <class T>
void geqrt(Block<T> a, Block<T> t) {
  const Index block = std::min({t.rows, a.rows, a.cols});
  const auto work = std::make_unique_for_overwrite<T[]>(block * a.cols);
  const auto routine =
      pick<T>(LAPACKE_sgeqrt_work, LAPACKE_dgeqrt_work, LAPACKE_cgeqrt_work, LAPACKE_zgeqrt_work);
  routine(LAPACK_COL_MAJOR, count(a.rows), count(a.cols), count(block), a.data, ld(a), t.data, ld(t),
          work.get());
}

template <class T>
void gemqrt(bool adjoint, Block<const T> v, Block<const T> t, Block<T> c) {
  const Index reflectors = std::min(v.rows, v.cols), block = std::min(t.rows, reflectors);
  const auto work = std::make_unique_for_overwrite<T[]>(block * c.cols);
  const auto routine =
      pick<T>(LAPACKE_sgemqrt_work, LAPACKE_dgemqrt_work, LAPACKE_cgemqrt_work, LAPACKE_zgemqrt_work);
  routine(LAPACK_COL_MAJOR, 'L', trans_of<T>(adjoint), count(c.rows), count(c.cols), count(reflectors),
          count(block), v.data, ld(v), t.data, ld(t), c.data, ld(c), work.get());
}

template <class T>
void tpqrt(Block<T> r, Block<T> a, Block<T> t) {
  const auto routine =
      pick<T>(LAPACKE_stpqrt2_work, LAPACKE_dtpqrt2_work, LAPACKE_ctpqrt2_work, LAPACKE_ztpqrt2_work);
  routine(LAPACK_COL_MAJOR, count(a.rows), count(a.cols), 0, r.data, ld(r), a.data, ld(a), t.data, ld(t));
}

template <class T>
T larfg(T* x, Index length) {
  T tau = 0;
  pick<T>(LAPACKE_slarfg_work, LAPACKE_dlarfg_work, LAPACKE_clarfg_work, LAPACKE_zlarfg_work)(
      count(length), x, x + 1, 1, &tau);
  return tau;
}

bool stedc(double* d, double* e, Block<double> z) {
  const Index n = z.rows;
  std::vector<double> work(1 + 4 * n + n * n);
  std::vector<lapack_int> integers(3 + 5 * n);
  return LAPACKE_dstedc_work(LAPACK_COL_MAJOR, 'I', count(n), d, e, z.data, ld(z), work.data(),
                             count(std::ssize(work)), integers.data(), count(std::ssize(integers))) == 0;
}

bool bdsdc(double* d, double* e, Block<double> u, Block<double> vt) {
  const Index n = u.rows;
  std::vector<double> work(4 * n + 3 * n * n);
  std::vector<lapack_int> integers(8 * n);
  return LAPACKE_dbdsdc_work(LAPACK_COL_MAJOR, 'U', 'I', count(n), d, e, u.data, ld(u), vt.data, ld(vt),
                             nullptr, nullptr, work.data(), integers.data()) == 0;
}

bool secular_root(bool singular, std::span<const double> d, const double* z, double rho, Index i,
                  double* delta, double* work) {
  const int n = count(std::ssize(d)), which = count(i + 1);
  double root = 0;
  int info = 0;
  if (singular)
    dlasd4_(&n, &which, d.data(), z, delta, &rho, &root, work, &info);
  else
    dlaed4_(&n, &which, d.data(), z, delta, &rho, &root, &info);
  return info == 0;
}

// A complex routine's real workspace takes the start of `work`, here and in gesdd.
template <class T>
bool heevd(Block<T> a, Real<T>* values, std::span<T> work) {
  const Index n = a.rows, integers = 5 * n + 3;
  std::vector<lapack_int> iwork(integers);
  const auto routine =
      pick<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work, LAPACKE_cheevd_work, LAPACKE_zheevd_work);
  if constexpr (is_complex(type_of<T>)) {
    const Index pairs = n * n + 3 * n + 1;
    return routine(LAPACK_COL_MAJOR, 'V', 'L', count(n), a.data, ld(a), values, work.data() + pairs,
                   count(std::ssize(work) - pairs), reinterpret_cast<Real<T>*>(work.data()), count(2 * pairs),
                   iwork.data(), count(integers)) == 0;
  } else {
    return routine(LAPACK_COL_MAJOR, 'V', 'L', count(n), a.data, ld(a), values, work.data(),
                   count(std::ssize(work)), iwork.data(), count(integers)) == 0;
  }
}

template <class T>
bool gesdd(Block<T> a, Real<T>* values, Block<T> u, Block<T> vh, std::span<T> work) {
  const Index n = a.rows;
  std::vector<lapack_int> iwork(8 * n);
  const auto routine =
      pick<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work, LAPACKE_cgesdd_work, LAPACKE_zgesdd_work);
  if constexpr (is_complex(type_of<T>)) {
    const Index pairs = (5 * n * n + 7 * n + 1) / 2;
    return routine(LAPACK_COL_MAJOR, 'S', count(n), count(n), a.data, ld(a), values, u.data, ld(u), vh.data,
                   ld(vh), work.data() + pairs, count(std::ssize(work) - pairs),
                   reinterpret_cast<Real<T>*>(work.data()), iwork.data()) == 0;
  } else {
    return routine(LAPACK_COL_MAJOR, 'S', count(n), count(n), a.data, ld(a), values, u.data, ld(u), vh.data,
                   ld(vh), work.data(), count(std::ssize(work)), iwork.data()) == 0;
  }
}

template <class T>
Real<T> nrm2(const T* x, Index length) {
  return pick<T>(cblas_snrm2, cblas_dnrm2, cblas_scnrm2, cblas_dznrm2)(count(length), x, 1);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)                                                 \
  template void getrf<T>(Block<T>, int*);                                       \
  template void geqrt<T>(Block<T>, Block<T>);                                   \
  template void gemqrt<T>(bool, Block<const T>, Block<const T>, Block<T>);      \
  template void tpqrt<T>(Block<T>, Block<T>, Block<T>);                         \
  template T larfg<T>(T*, Index);                                               \
  template bool heevd<T>(Block<T>, Real<T>*, std::span<T>);                     \
  template bool gesdd<T>(Block<T>, Real<T>*, Block<T>, Block<T>, std::span<T>); \
  template Real<T> nrm2<T>(const T*, Index)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);

}  // namespace tileyard::lapack
