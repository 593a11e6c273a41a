#include "kernels/routines/elements/norm.h"

#include <tileyard/arrays/ndarray.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/reduce.h"
#include "kernels/routines/elements/sum.h"

namespace tileyard {
namespace {

constinit const Kernel max_norm("max_norm");
constinit const Kernel frobenius_norm("frobenius_norm");

double norm_of_any(Flow& flow, const NdArray& a, Norm ord) {
  if (a.info().dimensions > 2 && ord != Norm::fro && ord != Norm::max)
    throw invalid_input(a.name(), " has ", a.info().dimensions,
                        " dimensions, so its norm must be fro or max");
  return norm(flow, a, ord);
}

// That routine builds on this one, so it is called by name.
double norm_of_singular_values(Flow& flow, const Array& a, Norm ord) {
  const double largest = norm(flow, a, Norm::max);
  if (largest == 0 || !std::isfinite(largest)) return largest;
  if (a.rows() <= 1 || a.cols() <= 1) return norm(flow, a, Norm::fro);
  return flow.invoke("spectral_norm", {a, ord == Norm::nuclear}).real();
}

}  // namespace

double norm(Flow& flow, const Array& a, Norm ord) {
  if (ord == Norm::two || ord == Norm::nuclear) return norm_of_singular_values(flow, a, ord);
  if (ord == Norm::one || ord == Norm::inf) {
    if (ord == Norm::inf && a.cols() == 1) return norm(flow, a, Norm::max);
    return norm(flow, sum_along(flow, a, ord == Norm::one ? 0 : 1, true), Norm::max);
  }
  const Kernel& measure = ord == Norm::max ? max_norm : frobenius_norm;
  return reduce(flow, a, ord == Norm::max ? Fold::max : Fold::hypot, 1,
                [&](const Loop& loop, RunningTiles out) { flow.call_each(loop, measure, a(kI, kJ), out); });
}

TILEYARD_ROUTINE(norm_of_any, .parameters = "A, ord=fro",
                 .summary = "The Frobenius, 1-, infinity, 2- or nuclear norm, or the largest magnitude.",
                 .name = "norm");
TILEYARD_COMMAND(norm, .parameters = {{"A", "The array."}, {"ord", "Which norm."}},
                 .examples = {"@A --ord inf"});

}  // namespace tileyard
