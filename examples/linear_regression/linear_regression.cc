// The map function of regression.yaml.
#include <tileyard/kernel.h>

using namespace tileyard;

// For some rows of the data, with Z = [1 X]: the sums [Z'Z Z'y].
void normal_equations(Tile<const double> x, Tile<const double> y, Tile<double> sums) {
  const Index terms = x.cols() + 1;
  if (sums.rows() != terms || sums.cols() != terms + 1 || y.rows() != x.rows())
    throw invalid_input("the sums of ", x.cols(), " variables are ", terms, " x ", terms + 1);
  const auto term = [&](Index row, Index k) { return k == 0 ? 1 : k < terms ? x(row, k - 1) : y[row]; };
  for (Index j = 0; j <= terms; ++j) {
    for (Index i = 0; i < terms; ++i) {
      for (Index row = 0; row < x.rows(); ++row) sums(i, j) += term(row, i) * term(row, j);
    }
  }
}

TILEYARD_KERNEL(normal_equations, .parameters = "X, y, sums", .summary = "[1 X]' [1 X y] of some rows.");
