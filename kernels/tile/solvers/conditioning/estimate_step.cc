// The steps between the products of Hager's estimate of a matrix's 1-norm. X is a whole vector.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/solvers/conditioning/handles.h"

namespace tileyard {
namespace {

template <class T, class Visit>
void for_each_element(Tiles<T> x, const Visit& visit) {
  for (Index i = 0; i < x.size(); ++i) std::ranges::for_each(x[i], visit);
}

// Positive, which is best for an inverse of one sign, and irregular, so that it is not orthogonal to the null
// vector of a matrix with equal rows. The elements add up to 1.
template <class T>
void start(Tiles<T> x) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  double phase = 0, sum = 0;
  for_each_element(x, [&](T& element) {
    phase = std::fmod(phase + kGoldenRatio, 1);
    element = static_cast<Real<T>>(0.5 + phase);
    sum += 0.5 + phase;
  });
  for_each_element(x, [&](T& element) { element /= static_cast<Real<T>>(sum); });
}

// Returns the 1-norm that X had.
template <class T>
double to_signs(Tiles<T> x) {
  double sum = 0;
  for_each_element(x, [&](T& element) {
    const Real<T> size = std::abs(element);
    sum += size;
    element = size > 0 ? element / size : T(1);
  });
  return sum;
}

// Leaves the unit vector of the largest magnitude, which it returns.
template <class T>
double to_peak(Tiles<T> x) {
  double largest = 0;
  T* peak = x[0].data();
  for_each_element(x, [&](T& element) {
    const double size = std::abs(element);
    if (size > largest || std::isnan(size)) {
      largest = size;
      peak = &element;
    }
    element = 0;
  });
  *peak = 1;
  return largest;
}

template <class T>
void estimate_step(Tiles<T> x, Tile<double> estimate, EstimateStep step) {
  if (step == EstimateStep::start) {
    start(x);
    estimate[0] = 0;
    return;
  }
  const double bound = step == EstimateStep::sign ? to_signs(x) : to_peak(x);
  estimate[0] = std::isnan(bound) ? HUGE_VAL : std::max(estimate[0], bound);
}

double inspect_estimate_step(TileShapes x) {
  require_fit(x.size() > 0, "estimate_step", "at least one tile");
  return static_cast<double>(total_rows(x));
}

TILEYARD_GENERIC_KERNEL(estimate_step, .parameters = "X, estimate, step",
                        .summary = "Raises a 1-norm estimate by a product X, and makes X the next probe.",
                        .inspect = inspector<inspect_estimate_step>);

}  // namespace
}  // namespace tileyard
