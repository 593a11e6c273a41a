// Special functions of real numbers, with SciPy's values at the edges of their domains.
#pragma once

#include <complex>

namespace tileyard::formula {

double log_gamma(double x);

double bessel_j(double order, double x);
double bessel_y(double order, double x);
double bessel_i(double order, double x);
double bessel_k(double order, double x);
// Of the kind 1 or 2.
std::complex<double> hankel(int kind, double order, double x);

}  // namespace tileyard::formula
