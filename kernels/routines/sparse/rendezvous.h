// Waiting until some members have reported the same event.
#pragma once

#include <tileyard/team/future.h>

#include <map>

namespace tileyard::sparse {

// The member's thread owns it. A report may come before the wait, and each event is waited for once.
class Rendezvous {
 public:
  using Event = std::pair<Index, Index>;

  explicit Rendezvous(Member& member) : member_(member) {}

  // Both say how many reports the event takes.
  void report(const Event& event, int reports) { promise_of(event, reports).fulfil(); }
  void wait(const Event& event, int reports) {
    promise_of(event, reports).future().wait();
    open_.erase(event);
  }

 private:
  Promise<>& promise_of(const Event& event, int reports) {
    const auto [entry, added] = open_.try_emplace(event, member_);
    if (added) {
      entry->second.require(reports);
      entry->second.finalize();
    }
    return entry->second;
  }

  Member& member_;
  std::map<Event, Promise<>> open_;
};

}  // namespace tileyard::sparse
