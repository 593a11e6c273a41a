// The cluster that a prediction is for. Each agent has a node, and a link in each direction, to itself.
#pragma once

#include <cstdint>

namespace tileyard {

struct Conditions {
  std::int32_t agents = 1;
  std::int32_t cores = 0;   // of each agent
  std::int64_t memory = 0;  // each agent's budget, or 0 for as much as the job likes
  double disk_rate = 1;     // of each node, in GB/s, for reads and writes together
  double network_gbps = 100;
  double network_latency = 2e-6;  // in seconds, one way
  double core_gflops = 0;         // or 0 to measure the kernels on this machine
  bool journalled = true;
  bool thorough = false;  // simulate however long that takes

  double seconds_on_disk(std::int64_t bytes) const { return static_cast<double>(bytes) * 1e-9 / disk_rate; }
  double seconds_to_move(std::int64_t bytes) const {
    return static_cast<double>(bytes) * 8e-9 / network_gbps;
  }
};

}  // namespace tileyard
