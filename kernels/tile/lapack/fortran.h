// Calls Fortran routines by one name for all four types. lapacke.h would do, but takes seconds to compile.
#pragma once

#include <tileyard/types.h>

namespace tileyard::lapack {

using Int = const int*;
using Letter = const char*;
using Length = std::size_t;  // of each Letter, after all other arguments

// An integer argument, which Fortran takes by address. It lasts until the end of the call's statement.
struct Integer {
  explicit Integer(Index given) : value(static_cast<int>(given)) {}
  operator const int*() const { return &value; }  // NOLINT(google-explicit-constructor)

  int value;
};

template <class T, class S, class D, class C, class Z>
constexpr auto pick(S* s, D* d, C* c, Z* z) {
  if constexpr (std::is_same_v<T, float>)
    return s;
  else if constexpr (std::is_same_v<T, double>)
    return d;
  else if constexpr (std::is_same_v<T, std::complex<float>>)
    return c;
  else
    return z;
}

}  // namespace tileyard::lapack

// Declares sNAME_ to zNAME_, whose type is the alias template `Signature`, and NAME_of<T> to choose among
// them. NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_FORTRAN(name, Signature)     \
  extern "C" {                                \
  Signature<float> s##name##_;                \
  Signature<double> d##name##_;               \
  Signature<std::complex<float>> c##name##_;  \
  Signature<std::complex<double>> z##name##_; \
  }                                           \
  template <class T>                          \
  constexpr auto name##_of = pick<T>(s##name##_, d##name##_, c##name##_, z##name##_)
// NOLINTEND(bugprone-macro-parentheses)
