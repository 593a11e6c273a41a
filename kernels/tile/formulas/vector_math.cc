// Highway's functions hold only within a range, so the C library takes any element outside it.
#include "kernels/tile/formulas/vector_math.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/tile/blas/vector_width.h"

// Only the functions between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE are compiled for AVX2.
#define HWY_BASELINE_TARGETS HWY_AVX2
#define HWY_COMPILE_ONLY_STATIC
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tileyard::formula {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Lanes = hn::ScalableTag<double>;
using Vector = hn::Vec<Lanes>;
constexpr Index kLanes = hn::MaxLanes(Lanes());

template <Vectorised kFunction>
HWY_INLINE Vector of_vector(Vector x) {
  if constexpr (kFunction == Vectorised::exp) return hn::Exp(Lanes(), x);
  if constexpr (kFunction == Vectorised::log) return hn::Log(Lanes(), x);
  if constexpr (kFunction == Vectorised::sin)
    return hn::IfThenElse(hn::Eq(x, hn::Zero(Lanes())), x, hn::Sin(Lanes(), x));  // which keeps -0
  if constexpr (kFunction == Vectorised::cos) return hn::Cos(Lanes(), x);
  return hn::Tanh(Lanes(), x);
}

struct Range {
  double least, most;
  double (*outside)(double);
};

template <Vectorised kFunction>
HWY_INLINE void apply_to_vector(const Range& range, const double* x, double* y) {
  const Lanes lanes;
  const Vector given = hn::LoadU(lanes, x);
  const auto inside =
      hn::And(hn::Ge(given, hn::Set(lanes, range.least)), hn::Le(given, hn::Set(lanes, range.most)));
  hn::StoreU(of_vector<kFunction>(given), lanes, y);
  if (HWY_LIKELY(hn::AllTrue(lanes, inside))) return;
  for (Index k = 0; k < kLanes; ++k) {
    if (!(x[k] >= range.least && x[k] <= range.most)) y[k] = range.outside(x[k]);
  }
}

template <Vectorised kFunction>
HWY_NOINLINE void apply_within(const Range range, const double* x, double* y, Index count) {
  Index k = 0;
  for (; k + kLanes <= count; k += kLanes) apply_to_vector<kFunction>(range, x + k, y + k);
  if (k == count) return;
  double last[kLanes], results[kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) last[lane] = x[std::min(k + lane, count - 1)];
  apply_to_vector<kFunction>(range, last, results);
  std::copy_n(results, count - k, y + k);
}

}  // namespace
}  // namespace tileyard::formula
HWY_AFTER_NAMESPACE();

namespace tileyard::formula {

bool has_vector_math() { return blas::vector_width() >= 32; }

void apply_to_run(Vectorised function, const double* x, double* y, Index count) {
  using enum Vectorised;
  constexpr double kLargest = std::numeric_limits<double>::max(), kLargestAngle = 39000;
  switch (function) {
    case exp:
      return apply_within<exp>({-kLargest, 706, ::exp}, x, y, count);
    case log:
      return apply_within<log>({std::numeric_limits<double>::min(), kLargest, ::log}, x, y, count);
    case sin:
      return apply_within<sin>({-kLargestAngle, kLargestAngle, ::sin}, x, y, count);
    case cos:
      return apply_within<cos>({-kLargestAngle, kLargestAngle, ::cos}, x, y, count);
    case tanh:
      return apply_within<tanh>({-kLargest, kLargest, ::tanh}, x, y, count);
  }
}

void apply_to_run(Vectorised function, const float* x, float* y, Index count) {
  constexpr Index kPiece = 256;
  double wide[kPiece], results[kPiece];
  for (Index k = 0; k < count; k += kPiece) {
    const Index size = std::min(kPiece, count - k);
    std::copy_n(x + k, size, wide);
    apply_to_run(function, wide, results, size);
    std::copy_n(results, size, y + k);
  }
}

}  // namespace tileyard::formula
