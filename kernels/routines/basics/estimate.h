#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// For a routine whose calls or arrays follow from what it reads: a survey's counts are only an estimate then,
// and give no total to measure progress by.
inline void mark_counts_as_estimate(Flow& flow) {
  if (flow.surveying()) flow.report("exact", Index{0});
}

}  // namespace tileyard
