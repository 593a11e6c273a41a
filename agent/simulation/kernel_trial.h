// Times a built-in kernel on made-up tiles.
#pragma once

#include <optional>

#include "agent/host/bound_call.h"
#include "agent/simulation/subtask_meter.h"

namespace tileyard {

// A kernel's rate changes little beyond these, so larger tiles and longer ranges are cut down to them.
inline constexpr Index kLargestTrialTile = 1024;
inline constexpr Index kLongestTrialRange = 4;

struct Trial {
  double seconds = 0;  // the median of a few runs, without the time that other processes took
  double flops = 0;
  Index bytes = 0;                 // of its tiles
  SubtaskMeter::Reading subtasks;  // of its least disturbed run
};

// Whether the kernel is one of ours that takes the same time on any well-conditioned tiles.
bool can_be_tried(const ty_kernel& kernel);

// With the call's scalars, and tiles of its shapes and types. Nothing, if the kernel refuses them.
std::optional<Trial> try_kernel(const BoundCall& call);

// The time to read or write one byte in a copy that is larger than the caches.
double try_memory();

}  // namespace tileyard
