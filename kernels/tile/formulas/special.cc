#include "kernels/tile/formulas/special.h"

#include <boost/math/special_functions/bessel.hpp>
#include <cmath>
#include <numbers>

namespace tileyard::formula {
namespace {

namespace policies = boost::math::policies;

// A result that does not exist is NaN or infinite.
using Quiet = policies::policy<
    policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>, policies::evaluation_error<policies::ignore_error>,
    policies::rounding_error<policies::ignore_error>, policies::promote_double<false>>;

// Boost's recurrences take a step for each unit of the order.
bool can_compute(double order, double x) { return std::abs(order) <= 1e6 && !std::isnan(x); }

}  // namespace

// std::lgamma would write a global variable.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double bessel_j(double order, double x) {
  if (!can_compute(order, x) || std::isinf(x)) return NAN;
  if (order == 0 || order == 1) return order == 0 ? ::j0(x) : ::j1(x);
  return boost::math::cyl_bessel_j(order, x, Quiet());
}

double bessel_y(double order, double x) {
  if (!can_compute(order, x) || x < 0) return NAN;
  if (order == 0 || order == 1) return order == 0 ? ::y0(x) : ::y1(x);
  if (std::isinf(x)) return NAN;
  return x == 0 && order > 0 ? -HUGE_VAL : boost::math::cyl_neumann(order, x, Quiet());
}

double bessel_i(double order, double x) {
  if (!can_compute(order, x) || std::isinf(x)) return NAN;
  return boost::math::cyl_bessel_i(order, x, Quiet());
}

double bessel_k(double order, double x) {
  if (!can_compute(order, x) || x < 0) return NAN;
  if (x == 0 || std::isinf(x)) return x == 0 ? HUGE_VAL : 0;
  return boost::math::cyl_bessel_k(std::abs(order), x, Quiet());
}

// A negative x lies on the upper side of the branch cut.
std::complex<double> hankel(int kind, double order, double x) {
  if (x == 0) return {NAN, NAN};
  const std::complex<double> first(bessel_j(order, std::abs(x)), bessel_y(order, std::abs(x)));
  if (x > 0) return kind == 1 ? first : std::conj(first);
  const std::complex<double> turn = std::polar(1.0, std::numbers::pi * order);
  return kind == 1 ? -std::conj(turn * first) : 2 * turn.real() * std::conj(first) + turn * first;
}

}  // namespace tileyard::formula
