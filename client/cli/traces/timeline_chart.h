// A timeline as an SVG element, whose size does not grow with the number of tasks.
#pragma once

#include <string>

#include "client/cli/traces/job_profile.h"

namespace tileyard {

// The page styles the classes k0 to k7 for the profile's kernels in order, and this one for the rest.
inline constexpr std::size_t kOtherKernels = 8;

struct TimelineChart {
  static TimelineChart of(const Timeline& timeline, const JobProfile& profile);

  std::string svg;
  // It shows slices of time, not single tasks.
  bool merged = false;
};

}  // namespace tileyard
