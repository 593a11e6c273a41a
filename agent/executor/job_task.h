// A planned task together with what it takes to run it, and the records that a trace keeps.
#pragma once

#include <vector>

#include "agent/host/bound_call.h"
#include "agent/pool/clock.h"

namespace tileyard {

struct JobTask : PlannedTask {
  BoundCall call;
  std::forward_list<ty_array> borrowed_arrays;  // that the call of a borrowed task points to
};

// A worker writes nothing to a task's record, which therefore stays in the driver's cache.
struct FinishedTask {
  JobTask* task = nullptr;
  double flops = 0;
};

struct TaskEvent {
  const ty_kernel* kernel;
  std::int32_t worker;
  Nanoseconds start, duration;
  double flops;
};

struct TransferEvent {
  AgentId from, to;
  Nanoseconds start, duration;
  Index bytes;
};

// Keeps the first events, up to its capacity, and counts the rest. Not thread-safe.
template <class Event>
struct EventLog {
  void add(const Event& event) {
    if (events.size() < capacity)
      events.push_back(event);
    else
      ++dropped;
  }

  std::size_t capacity = 0;
  std::vector<Event> events;
  Index dropped = 0;
};

}  // namespace tileyard
