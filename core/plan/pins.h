// What a job that pages keeps of this agent's tiles in memory: those of the tasks in its window.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "core/plan/call.h"
#include "core/plan/planned_array.h"
#include "core/plan/port.h"

namespace tileyard {

// A task pins all its own tiles as it enters the window, and the window ends where the next task's would
// exceed the budget. So tiles are read ahead in the order of the flow, and none that the window needs is
// evicted. One thread at a time.
class Pins {
 public:
  // `loaded` follows for a task, once for each time that `take` has counted in its `pending`.
  Pins(Port& port, Index budget, std::function<void(PlannedTask&)> loaded)
      : port_(port), budget_(budget), loaded_(std::move(loaded)) {}
  Pins(const Pins&) = delete;
  Pins& operator=(const Pins&) = delete;
  ~Pins();

  // Beyond what is pinned, for the call's tiles on this agent.
  Index bytes_for(const Call& call) const;
  bool empty() const { return pins_.empty(); }
  bool has_room_for(Index bytes) const { return bytes_ + bytes <= budget_; }
  // For a task that is alone, and larger than the survey has found. False if the agent has no more.
  bool make_room_for(Index bytes);

  // The task has just been expanded from the call; it is about to run; and it has finished.
  void take(PlannedTask& task, const Call& call);
  void prepare(PlannedTask& task);
  void give_back(PlannedTask& task);

  Index loading() const { return loading_; }

 private:
  struct Pin {
    Index bytes = 0;  // that it counts for
    std::int32_t tasks = 0;
    std::int32_t writers = 0;
    bool loaded = false;
    boost::container::small_vector<PlannedTask*, 2> waiters;
  };

  void take(Access& access, bool blank, Index longest);
  void arrive(StoredTile& tile);
  void count(Pin& pin, Index bytes) { bytes_ += bytes - std::exchange(pin.bytes, bytes); }

  Port& port_;
  Index budget_;
  const std::function<void(PlannedTask&)> loaded_;
  absl::flat_hash_map<StoredTile*, Pin> pins_;
  Index bytes_ = 0;
  Index loading_ = 0;
};

// The stored tile of an access to one of this agent's.
inline StoredTile& stored_tile_of(const Version& version) {
  return version.array->stored(*static_cast<const Supply&>(version).state);
}

}  // namespace tileyard
