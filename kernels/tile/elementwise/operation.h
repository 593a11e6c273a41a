// The elementwise operations, with NumPy's meaning.
#pragma once

#include <tileyard/types.h>

#include <cmath>

#include "kernels/tile/numbers/wrapping.h"

namespace tileyard {

enum class Binary { add, subtract, multiply, divide, power, maximum, minimum };
constexpr const char* choices(Binary) { return "add|subtract|multiply|divide|power|maximum|minimum"; }

enum class Unary { negative, abs, sqrt, exp, log, sin, cos, tanh, conj, real, imag };
constexpr const char* choices(Unary) { return "negative|abs|sqrt|exp|log|sin|cos|tanh|conj|real|imag"; }

// By repeated squaring.
template <class T>
T whole_power(T base, std::uint64_t exponent) {
  T result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = result == T(1) ? base : result * base;
    base *= base;
  }
  return result;
}

template <class T>
T power_of(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y < 0)
      throw invalid_input("an integer cannot be raised to a negative power: convert it to float64 first");
    return static_cast<T>(whole_power(wrapping(x), wrapping(y)));
  } else if constexpr (is_complex(type_of<T>)) {
    // std::pow goes through a logarithm, and so is not exact where a product would be.
    if (y.imag() != 0 || !(std::abs(y.real()) < 100) || y.real() != std::trunc(y.real()))
      return std::pow(x, y);
    const auto exponent = static_cast<std::uint64_t>(std::abs(y.real()));
    const T product = whole_power(x, exponent);
    if (y.real() >= 0) return product;
    const bool overflowed = !std::isfinite(product.real()) || !std::isfinite(product.imag());
    return overflowed ? whole_power(T(1) / x, exponent) : T(1) / product;
  } else {
    return y == 2 ? x * x : std::pow(x, y);
  }
}

// The compiler's division of single-precision complex numbers gives zeros other signs than NumPy's does.
template <class T>
T quotient(T x, T y) {
  if constexpr (type_of<T> == ElementType::complex64)
    return T(Complex(x) / Complex(y));
  else
    return x / y;
}

// Complex numbers are ordered by their real parts first. False if either is NaN.
template <class T>
bool precedes(T x, T y) {
  if constexpr (is_complex(type_of<T>))
    return x.real() == y.real() ? x.imag() < y.imag()
                                : x.real() < y.real() && !std::isunordered(x.imag(), y.imag());
  else
    return x < y;
}

template <class T>
bool is_nan(T x) {
  if constexpr (is_complex(type_of<T>))
    return std::isunordered(x.real(), x.imag());
  else
    return std::isnan(x);
}

// Calls `use` with the function of two elements that `op` names.
template <class T, class Use>
auto with_operation(Binary op, const Use& use) {
  switch (op) {
    case Binary::add:
      return use([](T x, T y) { return static_cast<T>(wrapping(x) + wrapping(y)); });
    case Binary::subtract:
      return use([](T x, T y) { return static_cast<T>(wrapping(x) - wrapping(y)); });
    case Binary::multiply:
      return use([](T x, T y) { return static_cast<T>(wrapping(x) * wrapping(y)); });
    case Binary::power:
      return use([](T x, T y) { return power_of(x, y); });
    case Binary::maximum:
      return use([](T x, T y) { return precedes(x, y) || is_nan(y) ? y : x; });
    case Binary::minimum:
      return use([](T x, T y) { return precedes(y, x) || is_nan(y) ? y : x; });
    case Binary::divide:
      if constexpr (!std::is_integral_v<T>) return use([](T x, T y) { return quotient(x, y); });
  }
  throw invalid_input("a quotient needs floating-point elements");
}

// The same for a function of one element. Its result is real for abs, real and imag.
template <class T, class Use>
auto with_operation(Unary op, const Use& use) {
  constexpr auto negated = [](T x) { return static_cast<T>(-wrapping(x)); };
  if (op == Unary::negative) return use(negated);
  if (op == Unary::conj) return use([](T x) { return conjugate(x); });
  if constexpr (std::is_integral_v<T>) {
    if (op == Unary::abs) return use([=](T x) { return x < 0 ? negated(x) : x; });
    if (op == Unary::real) return use([](T x) { return x; });
    if (op == Unary::imag) return use([](T /*x*/) { return T(0); });
  } else {
    if (op == Unary::abs) return use([](T x) { return std::abs(x); });
    if (op == Unary::real) return use([](T x) { return std::real(x); });
    if (op == Unary::imag) return use([](T x) { return std::imag(x); });
    if (op == Unary::sqrt) return use([](T x) { return std::sqrt(x); });
    if (op == Unary::exp) return use([](T x) { return std::exp(x); });
    if (op == Unary::log) return use([](T x) { return std::log(x); });
    if (op == Unary::sin) return use([](T x) { return std::sin(x); });
    if (op == Unary::cos) return use([](T x) { return std::cos(x); });
    if (op == Unary::tanh) return use([](T x) { return std::tanh(x); });
  }
  throw invalid_input("this function needs floating-point elements");
}

}  // namespace tileyard
