// Where the time of a traced job went.
#pragma once

#include <string>
#include <vector>

#include "client/cli/traces/timeline.h"

namespace tileyard {

struct JobProfile {
  // Fractions of all cores' time, which add up to 1.
  struct Shares {
    double kernels = 0;
    // Short gaps between the tasks of a core.
    double overhead = 0;
    // Longer gaps, while a tile was on its way to the agent.
    double data = 0;
    // The rest of the longer gaps.
    double idle = 0;
    // Before the job's first task, and after its last.
    double start_and_end = 0;
  };
  struct Kernel {
    // Into the timeline's `kernels`.
    std::size_t index = 0;
    std::int64_t tasks = 0;
    double seconds = 0;
    double flops = 0;
  };
  struct Traffic {
    std::size_t from = 0;
    std::size_t to = 0;
    bool shared_memory = false;
    std::int64_t transfers = 0;
    std::int64_t bytes = 0;
    double seconds = 0;
  };

  // The longest gap that counts as overhead.
  static constexpr std::int64_t kOverheadGap = 100'000;

  static JobProfile of(const Timeline& timeline);

  Shares shares;
  // The part of `shares.kernels` by which tasks took more than twice as long as is usual for their kernel and
  // flops.
  double delayed = 0;
  // Most time first.
  std::vector<Kernel> kernels;
  // Most bytes first.
  std::vector<Traffic> traffic;
  // For each agent, the fraction of its cores' time that was in kernels.
  std::vector<double> busy;
  std::int64_t tasks = 0;
  std::int64_t cores = 0;
  double seconds = 0;
  // Both are 0 if no kernel counted flops.
  double gflops = 0;
  // As if every core had run all the time at the rate that the fastest tenth of the flops reached.
  double attainable_gflops = 0;
};

// Such as "38%".
std::string percent_text(double fraction);
// Like format_seconds, and down to nanoseconds.
std::string brief_time_text(double seconds);

}  // namespace tileyard
