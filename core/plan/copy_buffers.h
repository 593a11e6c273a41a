// The memory that one job spends on copies of other agents' tiles.
#pragma once

#include <absl/container/btree_set.h>

#include <boost/intrusive/list.hpp>
#include <queue>

#include "core/plan/planned_array.h"
#include "core/plan/port.h"

namespace tileyard {

// A task is armed, with all its buffers or none, only when it waits for nothing else. So an armed task always
// finishes and returns them, and any budget that holds one task's copies is enough. Half of the budget is
// kept for tasks more urgent than all armed ones. Buffers that nothing pins stay as a cache, until room is
// needed. But fresh pages cost more than a transfer, so a fetch first takes the room of old copies that no
// task in the window reads, until the job shows that it comes back to such copies.
class CopyBuffers {
 public:
  CopyBuffers(Port& port, Index budget) : port_(port), budget_(budget) {}

  void enqueue(PlannedTask& task) { waiting_.push(&task); }
  // Arms waiting tasks, most urgent first, while there is room. Those with nothing to fetch go on `runnable`.
  // False if the agent's memory is spent.
  bool arm_waiting(std::vector<PlannedTask*>& runnable);
  // Its tiles have been used. The pin of each exclusive copy passes to its write-back, which starts here.
  void disarm(PlannedTask& task);

  // Starts fetching ahead of need, if there is room to spare.
  void prefetch(Copy& copy);
  // Begins the transfer of a crowded copy, whose owner has been asked where to find it.
  void fetch_from(Copy& copy, AgentId source, RemoteAddress where);
  // Ends a fetch or a write-back.
  void transferred(Copy& copy);
  // Frees the buffer, if there is one. No pin may be left.
  void evict(Copy& copy);

  // While a copy has a pin, its buffer stays.
  void pin(Copy& copy);
  void unpin(Copy& copy);

  // Whether a task that is more urgent than all waiting ones would be armed at once.
  bool has_room_for(Index bytes) const { return pinned_ + bytes <= budget_ / 2; }
  Index transfers() const { return transfers_; }
  bool any_waiting() const { return !waiting_.empty(); }

 private:
  struct LessUrgent {
    bool operator()(const PlannedTask* a, const PlannedTask* b) const { return b->more_urgent_than(*a); }
  };

  bool allocate(Copy& copy);
  bool start_fetch(Copy& copy);
  void evict_unwanted(Index bytes);

  Port& port_;
  Index budget_;
  Index allocated_ = 0;
  Index pinned_ = 0;
  Index transfers_ = 0;
  bool fetched_again_ = false;
  std::priority_queue<PlannedTask*, std::vector<PlannedTask*>, LessUrgent> waiting_;
  absl::btree_set<PlannedTask*, LessUrgent> armed_;
  boost::intrusive::list<Copy> cache_;  // least recently used first
};

}  // namespace tileyard
