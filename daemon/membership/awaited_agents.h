#pragma once

#include <map>
#include <string>

#include "daemon/strand/strand.h"

namespace tileyard {

// The agents that the next epoch waits for, each for a limited time. Owned by the strand.
class AwaitedAgents {
 public:
  explicit AwaitedAgents(const Strand& strand) : strand_(strand) {}

  void add(const std::string& identity, Seconds time) { deadlines_[identity] = strand_.now() + time; }
  void remove(const std::string& identity) { deadlines_.erase(identity); }
  bool has(const std::string& identity) const { return deadlines_.contains(identity); }
  // Gives up those whose time has run out, and returns whether others are left.
  bool any_in_time() {
    std::erase_if(deadlines_, [&](const auto& entry) { return entry.second <= strand_.now(); });
    return !deadlines_.empty();
  }

  // A cluster with no agent at all waits this long for any to register.
  void wait_for_anyone(Seconds time) { deadline_for_anyone_ = strand_.now() + time; }
  bool waits_for_anyone() const { return strand_.now() < deadline_for_anyone_; }

 private:
  const Strand& strand_;
  std::map<std::string, Seconds> deadlines_;  // by identity
  Seconds deadline_for_anyone_{0};
};

}  // namespace tileyard
