#pragma once

#include <deque>
#include <map>
#include <vector>

#include "daemon/membership/member.h"

namespace tileyard {

// What is remembered of agents that have gone, to judge them if they come back and to report their loss.
// Agents are named by their identities. Owned by the strand.
class AgentHistory {
 public:
  // Refuses an agent that was expelled, or that keeps crashing outside any job. It counts the crash that
  // `agent` reports, so call it once for each registration.
  absl::Status readmit(const internal::Register& agent);
  void note_epoch(const std::string& identity, std::int64_t epoch) { pasts_[identity].epoch = epoch; }
  std::optional<std::int64_t> last_epoch(const std::string& identity) const;
  void note_gone(const std::string& identity, bool expelled) { pasts_[identity].expelled = expelled; }
  // Forgets those that were last seen long before this epoch, unless they were expelled.
  void forget_old(std::int64_t epoch);

  // The agent is shown as lost until `clear_lost`.
  void add_lost(v1::Agent agent) { lost_.push_back(std::move(agent)); }
  void clear_lost() { lost_.clear(); }
  // Empty if there is none.
  std::string name_of_lost() const { return lost_.empty() ? "" : agent_name(lost_.back()); }
  // The latest few are shown as warnings.
  void add_story(std::string story);
  std::string last_story() const { return stories_.empty() ? "the cluster had to regroup" : stories_.back(); }
  // Adds the lost agents and the stories.
  void describe(v1::Cluster& cluster) const;

 private:
  struct Past {
    std::int64_t epoch = 0;  // the last that it was in
    bool expelled = false;
    int stray_crashes = 0;  // in no job
  };

  std::map<std::string, Past> pasts_;
  std::vector<v1::Agent> lost_;
  std::deque<std::string> stories_;
};

}  // namespace tileyard
