// The memory that one job spends on copies of other agents' tiles.
#pragma once

#include <absl/container/btree_set.h>

#include <boost/intrusive/list.hpp>
#include <deque>
#include <queue>

#include "core/plan/planned_array.h"
#include "core/plan/port.h"
#include "core/plan/tuning.h"

namespace tileyard {

// A task is armed, with all its buffers or none, only when it waits for nothing else. So an armed task always
// finishes and returns them, and any budget that holds one task's copies is enough. Half of the budget is
// kept for tasks more urgent than all armed ones. Buffers that nothing pins stay as a cache, until room is
// needed. But fresh pages cost more than a transfer, so a fetch first takes the room of old copies that no
// task in the window reads, until the job shows that it comes back to such copies.
class CopyBuffers {
 public:
  CopyBuffers(Port& port, Index budget, bool paging)
      : port_(port), largest_budget_(budget), budget_(budget), paging_(paging) {}

  // Compressed tiles are read once each, and could all fit. So keep only what a few of the largest tasks
  // need.
  void be_thrifty() {
    if (!std::exchange(thrifty_, true)) budget_ = std::min(budget_, kTuning.thrifty_copy_bytes);
  }

  void enqueue(PlannedTask& task) { waiting_.push(&task); }
  // Arms waiting tasks, most urgent first, while there is room. Those with nothing to fetch go on `runnable`.
  // False if the agent's memory is spent.
  bool arm_waiting(std::vector<PlannedTask*>& runnable);
  // Its tiles have been used. The pin of each exclusive copy passes to its write-back, which starts here.
  void disarm(PlannedTask& task);

  // Starts fetching ahead of need, if there is room to spare. A job that pages does so once there is.
  void prefetch(Copy& copy);
  // Fetches the copy from its owner or a relay, or if it is loaded, writes it back.
  void transfer_with(Copy& copy, AgentId source, RemoteAddress where);
  // Begins the fetch or the write-back for which the owner has pinned its tile.
  void transfer(Copy& copy, RemoteAddress where);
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
  bool any_waiting() const { return !waiting_.empty() || !ahead_.empty(); }

 private:
  struct LessUrgent {
    bool operator()(const PlannedTask* a, const PlannedTask* b) const { return b->more_urgent_than(*a); }
  };

  bool allocate(Copy& copy);
  bool start_fetch(Copy& copy);
  void evict_unwanted(Index bytes);
  void fetch_ahead();
  bool needs_pin_at_source(const Copy& copy) const {
    return paging_ && copy.array != nullptr && copy.source == copy.owner;
  }

  Port& port_;
  const Index largest_budget_;
  Index budget_;
  const bool paging_;
  Index allocated_ = 0;
  Index pinned_ = 0;
  Index transfers_ = 0;
  bool fetched_again_ = false;
  bool thrifty_ = false;
  std::priority_queue<PlannedTask*, std::vector<PlannedTask*>, LessUrgent> waiting_;
  absl::btree_set<PlannedTask*, LessUrgent> armed_;
  boost::intrusive::list<Copy> cache_;  // least recently used first
  std::deque<Copy*> ahead_;             // bounded by the window; some may have been fetched or recycled since
};

}  // namespace tileyard
