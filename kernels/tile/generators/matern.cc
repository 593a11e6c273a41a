#include "kernels/tile/generators/matern.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace tileyard::matern {
namespace {

constexpr double kSmallest = 1.0 / (Index{1} << kOctaves);
// The exponent and the first three bits of the fraction of x number its piece.
constexpr int kBitsWithinPiece = 49;
constexpr std::uint64_t kFirstPiece = std::bit_cast<std::uint64_t>(kSmallest) >> kBitsWithinPiece;
// Its exponential is zero.
constexpr double kLogOfNothing = -800;

// log(Γ(nu) e^nu / nu^nu), by Stirling's series where the terms would cancel.
double log_normaliser(double nu) {
  if (nu < 30) return std::log(std::tgamma(nu + 1) * std::exp(nu) / std::pow(nu, nu)) - std::log(nu);
  const double s = 1 / (nu * nu);
  return std::log(2 * std::numbers::pi / nu) / 2 +
         (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s / 1680))) / nu;
}

// e^u - 1 - u.
double beyond_linear(double u) {
  if (std::abs(u) > 0.01) return std::expm1(u) - u;
  return u * u / 2 * (1 + u / 3 * (1 + u / 4 * (1 + u / 5 * (1 + u / 6 * (1 + u / 7)))));
}

// f(x) is the mean of exp(-x²/4S) over a gamma-distributed S of shape nu. In u = log(S / peak) the integrand
// falls doubly exponentially, so the trapezoid rule converges geometrically, and nothing overflows for any
// nu.
double log_by_quadrature(double nu, double x) {
  const double curvature = std::hypot(nu, x);
  const double peak = (nu + curvature) / 2;
  const double q = x * x / (4 * peak);
  const double step = std::min(0.22, 0.5 / std::sqrt(curvature));
  double sum = 1;
  for (const double direction : {step, -step}) {
    double term = 1;
    for (int k = 1; term > 1e-18; ++k) {
      term = std::exp(-peak * beyond_linear(k * direction) - q * beyond_linear(-k * direction));
      sum += term;
    }
  }
  const double growth = q < nu ? std::log1p(q / nu) : std::log(peak) - std::log(nu);
  return nu * growth - 2 * q + std::log(sum * step) - log_normaliser(nu);
}

using Polynomial = std::array<double, kTerms>;

double angle_of_node(Index k) { return std::numbers::pi * (static_cast<double>(k) + 0.5) / kTerms; }

// The coefficients of 1, t, t², ... in the polynomial that takes `values` at the Chebyshev nodes of [-1, 1].
Polynomial interpolate(const Polynomial& values) {
  Polynomial result{values[0]};
  Polynomial chebyshev{1};
  Polynomial previous{0, 1};  // T₋₁ = T₁
  for (Index degree = 0; degree < kTerms; ++degree) {
    double weight = 0;
    for (Index k = 0; k < kTerms; ++k) {
      weight += (values[k] - values[0]) * std::cos(static_cast<double>(degree) * angle_of_node(k));
    }
    weight *= (degree == 0 ? 1.0 : 2.0) / kTerms;
    for (Index p = 0; p < kTerms; ++p) {
      result[p] += weight * chebyshev[p];
      previous[p] = (p > 0 ? 2 * chebyshev[p - 1] : 0) - previous[p];
    }
    std::swap(previous, chebyshev);
  }
  return result;
}

// Near zero, f = 1 - Γ(1-nu) / Γ(1+nu) (x/2)^(2 nu) + O(x²).
double log_outside_table(double nu, double x) {
  if (std::isnan(x)) return x;
  if (x > 1) return kLogOfNothing;
  if (x == 0 || nu >= 1) return 0;
  return std::log1p(-std::tgamma(1 - nu) / std::tgamma(1 + nu) * std::pow(x / 2, 2 * nu));
}

}  // namespace

void make_table(double nu, std::span<double> table) {
  Polynomial values{};
  for (Index piece = 0; piece < kPieces; ++piece) {
    const auto begin = std::bit_cast<double>((kFirstPiece + piece) << kBitsWithinPiece);
    const auto end = std::bit_cast<double>((kFirstPiece + piece + 1) << kBitsWithinPiece);
    const bool vanished = values[0] <= kLogOfNothing;
    for (Index k = 0; k < kTerms; ++k) {
      const double x = (begin + end) / 2 + (end - begin) / 2 * std::cos(angle_of_node(k));
      values[k] = vanished ? kLogOfNothing : log_by_quadrature(nu, x);
    }
    std::ranges::copy(interpolate(values), &table[piece * kTerms]);
  }
}

void log_correlation(double nu, std::span<const double> table, std::span<double> r) {
  const double scale = std::sqrt(2 * nu);
  for (double& value : r) {
    const auto bits = std::bit_cast<std::uint64_t>(scale * value);
    const std::uint64_t piece = (bits >> kBitsWithinPiece) - kFirstPiece;
    if (piece >= kPieces) {
      value = log_outside_table(nu, scale * value);
      continue;
    }
    const auto within = static_cast<Index>(bits % (std::uint64_t{1} << kBitsWithinPiece));
    const double t = static_cast<double>(within) / (Index{1} << (kBitsWithinPiece - 1)) - 1;
    const double* c = &table[piece * kTerms];
    // Two chains of Horner's rule, for the even and the odd terms, run side by side.
    double even = c[kTerms - 2];
    double odd = c[kTerms - 1];
    for (Index p = kTerms - 4; p >= 0; p -= 2) {
      even = even * (t * t) + c[p];
      odd = odd * (t * t) + c[p + 1];
    }
    value = std::min(even + odd * t, 0.0);
  }
}

}  // namespace tileyard::matern
