// The functions of single elements in which NumPy's meaning is not that of C++.
#pragma once

#include <tileyard/types.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "kernels/tile/numbers/wrapping.h"

namespace tileyard::formula {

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
    if (Index{y} < 0)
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
  else if constexpr (std::is_integral_v<T>)
    return false;
  else
    return std::isnan(x);
}

template <class T>
bool is_infinite(T x) {
  return std::isinf(std::real(x)) || std::isinf(std::imag(x));
}

// std::real would round an int64 to a double.
template <class T>
auto real_part(T x) {
  if constexpr (is_complex(type_of<T>))
    return x.real();
  else
    return x;
}

template <class T>
T product_of(T x, T y) {
  if constexpr (std::is_same_v<T, bool>)
    return x && y;
  else
    return static_cast<T>(wrapping(x) * wrapping(y));
}

template <class T>
T negated(T x) {
  return static_cast<T>(-wrapping(x));
}

template <class T>
Real<T> absolute(T x) {
  if constexpr (std::is_unsigned_v<T>)
    return x;
  else if constexpr (std::is_integral_v<T>)
    return x < 0 ? negated(x) : x;
  else
    return std::abs(x);
}

template <class T>
T sign_of(T x) {
  if constexpr (is_complex(type_of<T>))
    return x == T(0) ? T(0) : x / std::abs(x);
  else
    return is_nan(x) ? x : static_cast<T>(int{T(0) < x} - int{precedes(x, T(0))});
}

// The quotient rounded down, and a remainder with the sign of y. An integer divided by 0 gives 0 for both.
template <class T>
std::pair<T, T> floored_division(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y == 0) return {0, 0};
    if (Index{y} == -1) return {negated(x), 0};
    const bool over = x % y != 0 && precedes<T>(x, 0) != precedes<T>(y, 0);
    return {static_cast<T>(x / y - int{over}), static_cast<T>(x % y + (over ? y : 0))};
  } else {
    const T rest = std::fmod(x, y);
    if (y == 0) return {x / y, rest};
    const bool over = rest != 0 && (rest < 0) != (y < 0);
    const T whole = std::round((x - rest) / y) - T(over);
    return {whole == 0 ? std::copysign(T(0), x / y) : whole,
            rest == 0 ? std::copysign(T(0), y) : (over ? rest + y : rest)};
  }
}

template <class T>
T truncated_remainder(T x, T y) {
  if constexpr (std::is_integral_v<T>)
    return y == 0 || Index{y} == -1 ? 0 : x % y;
  else
    return std::fmod(x, y);
}

// A shift by the whole width, or by a negative count, leaves only the sign.
template <class T>
T shifted(T x, T count, bool left) {
  if (static_cast<std::uint64_t>(Index{count}) >= 8 * sizeof(T)) return !left && Index{x} < 0 ? T(-1) : T(0);
  return left ? static_cast<T>(wrapping(x) << count) : static_cast<T>(x >> count);
}

// `round` of a real number, or of both parts of a complex one. An integer stays as it is.
template <class T, class Round>
T rounded(T x, const Round& round) {
  if constexpr (std::is_integral_v<T>)
    return x;
  else if constexpr (is_complex(type_of<T>))
    return {round(x.real()), round(x.imag())};
  else
    return round(x);
}

template <class T>
T exp_minus_one(T x) {
  if constexpr (is_complex(type_of<T>)) {
    const Real<T> half = std::sin(x.imag() / 2);
    return {std::expm1(x.real()) * std::cos(x.imag()) - 2 * half * half,
            std::exp(x.real()) * std::sin(x.imag())};
  } else {
    return std::expm1(x);
  }
}

template <class T>
T log_of_one_plus(T x) {
  if constexpr (is_complex(type_of<T>)) {
    if (!(std::abs(x) < Real<T>(0.5))) return std::log(x + Real<T>(1));
    return {std::log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2,
            std::atan2(x.imag(), 1 + x.real())};
  } else {
    return std::log1p(x);
  }
}

template <class T>
T binary_log(T x) {
  if constexpr (is_complex(type_of<T>))
    return std::log(x) * std::numbers::log2e_v<Real<T>>;
  else
    return std::log2(x);
}

template <class T>
T power_of_two(T x) {
  if constexpr (is_complex(type_of<T>))
    return std::exp(x * std::numbers::ln2_v<Real<T>>);
  else
    return std::exp2(x);
}

template <class T>
T log_of_sum_of_exps(T x, T y) {
  if (x == y) return x + std::numbers::ln2_v<T>;
  return (x < y ? y : x) + std::log1p(std::exp(-std::abs(x - y)));
}

}  // namespace tileyard::formula
