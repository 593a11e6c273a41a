// What the team steps of one job stand on, and the arrays that one step names.
#pragma once

#include <functional>

#include "agent/fabric/network.h"
#include "agent/memory/partition.h"

namespace tileyard {

// All of it outlives the job's steps, and any thread may use it.
struct TeamGround {
  int rank;
  int size;
  std::uint64_t run;
  Network& network;
  Partition& partition;
  Pool& pool;
  const std::atomic<bool>& stopping;
  std::atomic<int>& outside_waits;  // tasks whose waiting does not make the job idle
  std::function<void(Reason, const std::string&)> fail;
  // Within the job's reservation.
  std::function<std::byte*(Index bytes)> allocate;
  std::function<void(std::byte* data, Index bytes)> free;
};

struct StepArray {
  const FlowArray* array;
  bool written;
  std::vector<std::byte*> tiles;  // column by column; null where this agent holds none
};

}  // namespace tileyard
