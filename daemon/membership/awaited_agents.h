#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "daemon/strand/strand.h"

namespace tileyard {

// The agents that the next epoch waits for, each for a limited time. Owned by the strand.
class AwaitedAgents {
 public:
  explicit AwaitedAgents(const Strand& strand) : strand_(strand) {}

  void add(const std::string& identity, Seconds time) { waits_[identity] = {strand_.now(), time}; }
  // On a busy host all are slow, so the rest then get at least three times as long as this one took.
  void note_return(const std::string& identity) {
    const auto returned = waits_.extract(identity);
    if (!returned.empty())
      least_time_ = std::min(3 * (strand_.now() - returned.mapped().since), kMostExtension);
  }
  void remove(const std::string& identity) { waits_.erase(identity); }
  bool has(const std::string& identity) const { return waits_.contains(identity); }
  // Gives up those whose time has run out, and returns whether others are left.
  bool any_in_time() {
    std::erase_if(waits_, [&](const auto& entry) {
      return entry.second.since + std::max(entry.second.time, least_time_) <= strand_.now();
    });
    if (waits_.empty()) least_time_ = {};
    return !waits_.empty();
  }

  // A cluster with no agent at all waits this long for any to register.
  void wait_for_anyone(Seconds time) { deadline_for_anyone_ = strand_.now() + time; }
  bool waits_for_anyone() const { return strand_.now() < deadline_for_anyone_; }

 private:
  struct Wait {
    Seconds since;
    Seconds time;
  };
  static constexpr Seconds kMostExtension{5};

  const Strand& strand_;
  std::map<std::string, Wait> waits_;  // by identity
  Seconds least_time_{0};
  Seconds deadline_for_anyone_{0};
};

}  // namespace tileyard
