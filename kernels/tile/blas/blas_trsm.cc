// OpenBLAS's own trsm runs well below its gemm on a tile. So a large triangle is halved, which leaves gemm
// the square between the halves, and a small real one goes to a kernel that solves in registers.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/blas/cblas_call.h"
#include "kernels/tile/blas/vector_width.h"
#include "kernels/tile/numbers/vectorised.h"

namespace tileyard::blas {
namespace {

constexpr Index kLeaf = 128;
// The register block: this many vectors of right-hand sides, by this many unknowns.
constexpr Index kVectors = 3;
constexpr Index kUnknowns = 4;
constexpr Index kVectorBytes = 32;

// Steps may be negative. Transposing and reversing turn every case into X U = B, with U upper triangular.
template <class T>
struct Strided {
  T& operator()(Index i, Index j) const { return data[i * down + j * across]; }

  T* data;
  Index down;
  Index across;
};

// For each group of unknowns, its columns of U row by row, with reciprocals on the diagonal. U is padded with
// zeros. Empty if a reciprocal would overflow or lose digits.
template <class R>
std::vector<R> pack_triangle(Strided<const R> u, Index n, Diag diag) {
  const Index groups = (n + kUnknowns - 1) / kUnknowns;
  std::vector<R> packed(groups * (groups + 1) / 2 * kUnknowns * kUnknowns);
  for (Index j = 0; j < n; ++j) {
    const Index group = j / kUnknowns;
    R* column = &packed[group * (group + 1) / 2 * kUnknowns * kUnknowns + j % kUnknowns];
    for (Index k = 0; k < j; ++k) column[k * kUnknowns] = u(k, j);
    column[j * kUnknowns] = diag == Diag::unit ? 1 : 1 / u(j, j);
    if (!std::isnormal(column[j * kUnknowns])) return {};
  }
  return packed;
}

// Solves for the rows of a strip, which holds kVectors vectors for each unknown.
template <class R>
TILEYARD_VECTORISED void solve_strip(const R* u, R* strip, Index n) {
  using Vector [[gnu::vector_size(kVectorBytes), gnu::may_alias]] = R;
  auto* x = reinterpret_cast<Vector*>(strip);
  for (Index j = 0; j < n; j += kUnknowns) {
    Vector sums[kUnknowns][kVectors] = {};
#pragma GCC unroll 2
    for (Index k = 0; k < j; ++k, u += kUnknowns) {
      for (Index c = 0; c < kUnknowns; ++c) {
        for (Index v = 0; v < kVectors; ++v) sums[c][v] += x[k * kVectors + v] * u[c];
      }
    }
#pragma GCC unroll 4
    for (Index k = 0; k < kUnknowns; ++k, u += kUnknowns) {
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        Vector& solved = x[(j + k) * kVectors + v];
        solved = (solved - sums[k][v]) * u[k];
#pragma GCC unroll 4
        for (Index c = k + 1; c < kUnknowns; ++c) sums[c][v] += solved * u[c];
      }
    }
  }
}

// B is m x n.
template <class R>
TILEYARD_VECTORISED void solve_strips(const R* u, Strided<R> b, Index m, Index n) {
  constexpr Index kRows = kVectors * kVectorBytes / sizeof(R);
  alignas(64) std::array<R, kRows * kLeaf> strip{};
  for (Index first = 0; first < m; first += kRows) {
    const Index rows = std::min(kRows, m - first);
    const bool whole = rows == kRows && b.down == 1;
    for (Index j = 0; j < n; ++j) {
      if (whole) std::memcpy(&strip[j * kRows], &b(first, j), kRows * sizeof(R));
      for (Index i = 0; !whole && i < rows; ++i) strip[j * kRows + i] = b(first + i, j);
    }
    solve_strip(u, strip.data(), n);
    for (Index j = 0; j < n; ++j) {
      if (whole) std::memcpy(&b(first, j), &strip[j * kRows], kRows * sizeof(R));
      for (Index i = 0; !whole && i < rows; ++i) b(first + i, j) = strip[j * kRows + i];
    }
  }
}

struct Case {
  // Whether the first unknown is the first to be found.
  bool forward() const { return ((uplo == Uplo::lower) == (trans == Trans::n)) == (side == Side::left); }

  Side side;
  Uplo uplo;
  Trans trans;
  Diag diag;
};

template <class R>
bool solve_in_registers(const Case& how, Block<const R> a, Block<R> b) {
  const Index n = a.rows;
  const bool left = how.side == Side::left;
  Strided<const R> u{a.data, 1, a.ld};
  Strided<R> x{b.data, 1, b.ld};
  if (left == (how.trans == Trans::n)) std::swap(u.down, u.across);
  if (left) std::swap(x.down, x.across);
  if (!how.forward()) {
    u = {&u(n - 1, n - 1), -u.down, -u.across};
    x = {&x(0, n - 1), x.down, -x.across};
  }
  const std::vector<R> packed = pack_triangle(u, n, how.diag);
  if (!packed.empty()) solve_strips(packed.data(), x, left ? b.cols : b.rows, n);
  return !packed.empty();
}

// BLAS multiplies by the reciprocals of the diagonal, which overflow or lose digits at the ends of the range.
template <class T>
bool has_reciprocals(Block<const T> a) {
  constexpr Real<T> kSmallest = 4 * std::numeric_limits<Real<T>>::min();
  for (Index k = 0; k < a.rows; ++k) {
    const Real<T> size = std::max(std::abs(std::real(a(k, k))), std::abs(std::imag(a(k, k))));
    if (size < kSmallest || size > 1 / kSmallest) return false;
  }
  return true;
}

template <class T>
void divide(Block<T> b, T pivot) {
  using Wide = std::conditional_t<is_complex(type_of<T>), std::complex<long double>, T>;
  for (Index j = 0; j < b.cols; ++j) {
    for (Index i = 0; i < b.rows; ++i) b(i, j) = static_cast<T>(Wide(b(i, j)) / Wide(pivot));
  }
}

template <class T>
void solve(const Case& how, Block<const T> a, Block<T> b) {
  const Index n = a.rows;
  const bool left = how.side == Side::left;
  const Index sides = left ? b.cols : b.rows;
  if (n <= kLeaf && (how.diag == Diag::unit || has_reciprocals(a))) {
    if constexpr (!is_complex(type_of<T>)) {
      if (sides >= 8 && vector_width() >= kVectorBytes && solve_in_registers(how, a, b)) return;
    }
    const T one = 1;
    pick<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
        CblasColMajor, flag(how.side), flag(how.uplo), flag(how.trans), flag(how.diag), count(b.rows),
        count(b.cols), scalar(one), a.data, ld(a), b.data, ld(b));
    return;
  }
  if (n == 1) return divide(b, how.trans == Trans::c ? conjugate(a(0, 0)) : a(0, 0));
  const Index cut = n <= kLeaf ? n / 2 : split_point(n);
  const auto half = [&](Index begin, Index size) {
    return std::pair(a.part(begin, begin, size, size),
                     left ? b.part(begin, 0, size, sides) : b.part(0, begin, sides, size));
  };
  const auto [a1, b1] = how.forward() ? half(0, cut) : half(cut, n - cut);
  const auto [a2, b2] = how.forward() ? half(cut, n - cut) : half(0, cut);
  const Block<const T> between =
      how.uplo == Uplo::lower ? a.part(cut, 0, n - cut, cut) : a.part(0, cut, cut, n - cut);
  solve(how, a1, b1);
  if (left) {
    gemm<T>(how.trans, Trans::n, -1, between, b1, 1, b2);
  } else {
    gemm<T>(Trans::n, how.trans, -1, b1, between, 1, b2);
  }
  solve(how, a2, b2);
}

}  // namespace

template <class T>
void trsm(Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b) {
  if (b.rows == 0 || b.cols == 0) return;
  for (Index j = 0; alpha != T(1) && j < b.cols; ++j) {
    for (Index i = 0; i < b.rows; ++i) b(i, j) = alpha == T(0) ? alpha : alpha * b(i, j);
  }
  const Index n = side == Side::left ? b.rows : b.cols;
  if (alpha != T(0)) solve({side, uplo, trans, diag}, a.part(0, 0, n, n), b);
}

template void trsm(Side, Uplo, Trans, Diag, float, Block<const float>, Block<float>);
template void trsm(Side, Uplo, Trans, Diag, double, Block<const double>, Block<double>);
template void trsm(Side, Uplo, Trans, Diag, std::complex<float>, Block<const std::complex<float>>,
                   Block<std::complex<float>>);
template void trsm(Side, Uplo, Trans, Diag, Complex, Block<const Complex>, Block<Complex>);

}  // namespace tileyard::blas
