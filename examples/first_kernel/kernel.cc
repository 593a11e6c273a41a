// A first plugin: one kernel, and a routine that calls it on every tile.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/first_kernel/kernel.cc -o first_kernel.so
#include <tileyard/kernel.h>
#include <tileyard/routine.h>

#include <cmath>

using tileyard::Index;
using tileyard::Tile;

// The Kac-Murdock-Szegő matrix, A(i, j) = rho^|i - j|.
void kms(Tile<double> a, double rho) {
  if (!(std::abs(rho) < 1)) throw tileyard::invalid_input("rho must lie between -1 and 1, but it is ", rho);
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      a(i, j) = std::pow(rho, std::abs((a.first_row() + i) - (a.first_col() + j)));
    }
  }
}
TILEYARD_KERNEL(kms, .parameters = "A, rho=0.5", .summary = "Fills a tile with rho^|i - j|.");

tileyard::Array kms_matrix(tileyard::Flow& flow, Index n, double rho) {
  static const tileyard::Kernel kernel("kms");
  tileyard::Array a = flow.create({.rows = n, .cols = n});
  for (Index j = 0; j < a.tile_cols(); ++j) {
    for (Index i = 0; i < a.tile_rows(); ++i) flow.call(kernel, a(i, j), rho);
  }
  return a;
}
TILEYARD_ROUTINE(kms_matrix, .parameters = "n, rho=0.5", .summary = "The n x n matrix of rho^|i - j|.");
