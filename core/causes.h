// Cases of invalid input that clients can tell apart: the agent reports each as a tileyard.v1.Error.Cause.
#pragma once

#include <tileyard/error.h>

namespace tileyard {

inline constexpr Reason kResultIsScalar{201};
inline constexpr Reason kNotSymmetric{202};

}  // namespace tileyard
