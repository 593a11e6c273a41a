#include "kernels/routines/solvers/spectra/operator.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/routines/basics/conform.h"

namespace tileyard {

double Operator::lowest_decile(Flow& flow, const Array& vector) {
  std::vector<double> sizes(vector.rows());
  const Array whole = copy_as(
      flow, vector, {.rows = vector.rows(), .cols = 1, .tile_height = vector.rows(), .dimensions = 1});
  flow.read<double>(whole, 0, 0, sizes);
  std::erase(sizes, 0.0);
  if (sizes.empty()) return HUGE_VAL;
  const auto decile = sizes.begin() + std::ssize(sizes) / 10;
  std::ranges::nth_element(sizes, decile);
  return *decile;
}

}  // namespace tileyard
