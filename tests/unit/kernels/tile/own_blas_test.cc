// Our own inner loops against plain sums. With small whole numbers, every order of summation is exact.
#include <catch2/catch_template_test_macros.hpp>
#include <random>

#include "kernels/tile/blas/level2.h"
#include "kernels/tile/blas/thin_gemm.h"

namespace tileyard::blas {
namespace {

// A block with other numbers round it.
template <class T>
struct Padded {
  Padded(Index height, Index width, std::mt19937& random)
      : rows(height), cols(width), all((rows + 3) * (cols + 1)) {
    const auto number = [&] { return static_cast<Real<T>>(random() % 7) - 3; };
    for (T& x : all) {
      x = number();
      if constexpr (is_complex(type_of<T>)) x.imag(number());
    }
  }
  Block<T> block() { return {all.data() + 1, rows, cols, rows + 3}; }
  T* vector() { return block().data; }
  T& operator()(Index i, Index j = 0) { return block()(i, j); }

  Index rows, cols;
  std::vector<T> all;
};

#define TILEYARD_TYPES float, double, std::complex<float>, std::complex<double>

TEMPLATE_TEST_CASE("a thin product is the plain one at any size", "", TILEYARD_TYPES) {
  using T = TestType;
  std::mt19937 random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const Index m = random() % 70, n = random() % 20, depth = random() % (trial % 8 == 0 ? 500 : 9);
    const bool adjoint = random() % 2 == 0;
    const T beta = static_cast<Real<T>>(random() % 2);
    Padded<T> a(adjoint ? depth : m, adjoint ? m : depth, random), b(depth, n, random), c(m, n, random);
    Padded<T> expected = c;
    for (Index i = 0; i < m * n; ++i) {
      T& sum = expected(i % m, i / m) *= beta;
      for (Index k = 0; k < depth; ++k) sum -= (adjoint ? conjugate(a(k, i % m)) : a(i % m, k)) * b(k, i / m);
    }
    thin_gemm<T>(adjoint ? Trans::c : Trans::n, -1, a.block(), b.block(), beta, c.block());
    REQUIRE(c.all == expected.all);
  }
}

TEMPLATE_TEST_CASE("products with vectors are the plain ones at any size", "", TILEYARD_TYPES) {
  using T = TestType;
  std::mt19937 random(2);
  for (Index m = 0; m < 40; ++m) {
    const Index n = random() % (m + 1);
    Padded<T> a(m, m, random), x(m, 1, random), y(m, 3, random), expected = y;
    for (Index i = 0; i < m; ++i) {
      for (Index j = 0; j < n; ++j) {
        expected(i, 0) += a(i, j) * x(j);
        expected(j, 1) += conjugate(a(i, j)) * x(i);
      }
      for (Index j = 0; j < m; ++j)
        expected(i, 2) += (i == j ? std::real(a(i, i)) : i > j ? a(i, j) : conjugate(a(j, i))) * x(j);
    }
    gemv<T>(Trans::n, a.block().part(0, 0, m, n), x.vector(), &y(0, 0));
    gemv<T>(Trans::c, a.block().part(0, 0, m, n), x.vector(), &y(0, 1));
    hemv<T>(a.block(), x.vector(), &y(0, 2));
    REQUIRE(y.all == expected.all);
  }
}

TEMPLATE_TEST_CASE("two outer products change a block, or its lower triangle", "", TILEYARD_TYPES) {
  using T = TestType;
  std::mt19937 random(3);
  for (Index trial = 0; trial < 80; ++trial) {
    const bool lower = trial % 2 == 0;
    const Index m = trial / 2, n = lower ? m : random() % (m + 1);
    Padded<T> a(m, n, random), v(m, 4, random), expected = a;
    for (Index j = 0; j < n; ++j) {
      for (Index i = lower ? j : 0; i < m; ++i)
        expected(i, j) -= v(i, 0) * conjugate(v(j, 1)) + v(i, 2) * conjugate(v(j, 3));
    }
    subtract_outers<T>({&v(0, 0), &v(0, 1)}, {&v(0, 2), &v(0, 3)}, a.block(), lower);
    REQUIRE(a.all == expected.all);
  }
}

}  // namespace
}  // namespace tileyard::blas
