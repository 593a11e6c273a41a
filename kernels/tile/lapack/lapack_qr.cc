#include <algorithm>
#include <memory>

#include "kernels/tile/lapack/fortran.h"
#include "kernels/tile/lapack/lapack.h"

namespace tileyard::lapack {

template <class T>
using Geqrt = void(Int m, Int n, Int nb, T* a, Int lda, T* t, Int ldt, T* work, int* info);
TILEYARD_FORTRAN(geqrt, Geqrt);

template <class T>
using Gemqrt = void(Letter side, Letter trans, Int m, Int n, Int k, Int nb, const T* v, Int ldv, const T* t,
                    Int ldt, T* c, Int ldc, T* work, int* info, Length, Length);
TILEYARD_FORTRAN(gemqrt, Gemqrt);

template <class T>
using Tpqrt = void(Int m, Int n, Int l, Int nb, T* a, Int lda, T* b, Int ldb, T* t, Int ldt, T* work,
                   int* info);
TILEYARD_FORTRAN(tpqrt, Tpqrt);

template <class T>
using Tpmqrt = void(Letter side, Letter trans, Int m, Int n, Int k, Int l, Int nb, const T* v, Int ldv,
                    const T* t, Int ldt, T* a, Int lda, T* b, Int ldb, T* work, int* info, Length, Length);
TILEYARD_FORTRAN(tpmqrt, Tpmqrt);

namespace {

template <class T>
Letter trans_of(bool adjoint) {
  if (!adjoint) return "N";
  return is_complex(type_of<T>) ? "C" : "T";
}

}  // namespace

template <class T>
void geqrt(Block<T> a, Block<T> t) {
  const Index block = std::min({t.rows, a.rows, a.cols});
  const auto work = std::make_unique_for_overwrite<T[]>(block * a.cols);
  int info = 0;
  geqrt_of<T>(Integer(a.rows), Integer(a.cols), Integer(block), a.data, Integer(a.ld), t.data, Integer(t.ld),
              work.get(), &info);
}

template <class T>
void gemqrt(bool adjoint, Block<const T> v, Block<const T> t, Block<T> c) {
  const Index reflectors = std::min(v.rows, v.cols), block = std::min(t.rows, reflectors);
  const auto work = std::make_unique_for_overwrite<T[]>(block * c.cols);
  int info = 0;
  gemqrt_of<T>("L", trans_of<T>(adjoint), Integer(c.rows), Integer(c.cols), Integer(reflectors),
               Integer(block), v.data, Integer(v.ld), t.data, Integer(t.ld), c.data, Integer(c.ld),
               work.get(), &info, 1, 1);
}

template <class T>
void tpqrt(bool triangular, Block<T> r, Block<T> a, Block<T> t) {
  const Index rows = triangular ? std::min(a.rows, a.cols) : a.rows, block = std::min(t.rows, a.cols);
  const auto work = std::make_unique_for_overwrite<T[]>(block * a.cols);
  int info = 0;
  tpqrt_of<T>(Integer(rows), Integer(a.cols), Integer(triangular ? rows : 0), Integer(block), r.data,
              Integer(r.ld), a.data, Integer(a.ld), t.data, Integer(t.ld), work.get(), &info);
}

template <class T>
void tpmqrt(bool adjoint, bool triangular, Block<const T> v, Block<const T> t, Block<T> top, Block<T> c) {
  const Index rows = triangular ? std::min(v.rows, v.cols) : v.rows, block = std::min(t.rows, v.cols);
  const auto work = std::make_unique_for_overwrite<T[]>(block * c.cols);
  int info = 0;
  tpmqrt_of<T>("L", trans_of<T>(adjoint), Integer(rows), Integer(c.cols), Integer(v.cols),
               Integer(triangular ? rows : 0), Integer(block), v.data, Integer(v.ld), t.data, Integer(t.ld),
               top.data, Integer(top.ld), c.data, Integer(c.ld), work.get(), &info, 1, 1);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)                                            \
  template void geqrt<T>(Block<T>, Block<T>);                              \
  template void gemqrt<T>(bool, Block<const T>, Block<const T>, Block<T>); \
  template void tpqrt<T>(bool, Block<T>, Block<T>, Block<T>);              \
  template void tpmqrt<T>(bool, bool, Block<const T>, Block<const T>, Block<T>, Block<T>)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::lapack
