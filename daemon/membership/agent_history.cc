#include "daemon/membership/agent_history.h"

#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

constexpr int kMaxStrayCrashes = 2;
constexpr std::int64_t kEpochsRemembered = 256;
constexpr std::size_t kStoriesShown = 8;

}  // namespace

absl::Status AgentHistory::readmit(const internal::Register& agent) {
  const auto found = pasts_.find(agent.identity());
  if (found == pasts_.end()) return absl::OkStatus();
  Past& past = found->second;
  if (!agent.has_crash()) {
    return past.expelled
               ? cluster_lost_error("the cluster took this agent for lost, and has gone on without it")
               : absl::OkStatus();
  }
  past.expelled = false;
  if (agent.crash().job() != 0 || ++past.stray_crashes <= kMaxStrayCrashes) return absl::OkStatus();
  return cluster_lost_error("this agent keeps crashing (", agent.crash().message(), ")");
}

std::optional<std::int64_t> AgentHistory::last_epoch(const std::string& identity) const {
  const auto found = pasts_.find(identity);
  if (found == pasts_.end()) return std::nullopt;
  return found->second.epoch;
}

void AgentHistory::forget_old(std::int64_t epoch) {
  std::erase_if(pasts_, [&](const auto& past) {
    return !past.second.expelled && past.second.epoch + kEpochsRemembered < epoch;
  });
}

void AgentHistory::add_story(std::string story) {
  stories_.push_back(std::move(story));
  if (stories_.size() > kStoriesShown) stories_.pop_front();
}

void AgentHistory::describe(v1::Cluster& cluster) const {
  for (const v1::Agent& agent : lost_) *cluster.add_agents() = agent;
  for (const std::string& story : stories_) cluster.add_warnings(story);
}

}  // namespace tileyard
