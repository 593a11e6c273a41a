#include "kernels/routines/warnings.h"

#include <cmath>

#include "kernels/routines/elements/norm.h"

namespace tileyard {

void warn_of_overflow(Warnings& warnings, std::string_view a, const Array& x) {
  warnings.add("The result for ", a, " is not finite, because it overflowed in ", name_of(x.type()),
               ". Rescale the system.");
}

void warn_unless_finite(Flow& flow, Warnings& warnings, std::string_view a, const Array& x) {
  if (!std::isfinite(norm(flow, x, Norm::max))) warn_of_overflow(warnings, a, x);
}

}  // namespace tileyard
