#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>

#include "daemon/membership/roster.h"
#include "daemon/settings/settings.h"

namespace tileyard {

// How the agents reach each other. They number the routes from the fastest (see agent/fabric/routes.h), and
// each opens the first that it can. This moves them all down the list until they have the same, and greetings
// pass. A route that has once worked is kept, so that one bad host cannot slow all. Owned by the strand.
class RouteChoice {
 public:
  RouteChoice(const Settings& settings, const Roster& roster) : settings_(settings), roster_(roster) {}

  // Whether the agent names no other provider than the cluster has.
  absl::Status check(const internal::Register& agent) const;
  // Says which routes the members may take in the next epoch.
  void offer(internal::Configure& configure);
  // Needs all contacts. If the members differ, the next offer starts at the slowest of their routes.
  bool agree();
  // Needs all contacts, as does `give_up`.
  bool has_another() const { return next() != 0; }
  // Greetings have not passed, as `story` tells.
  void give_up(const std::string& story);
  // The members are ready.
  void settle();
  // Adds a warning for each faster route that was passed over.
  void describe(v1::Cluster& cluster) const;

 private:
  std::string named_provider() const;
  bool all_share_a_host() const;
  std::int32_t next() const;
  void note_loss(const std::string& cause, const std::string& who);

  const Settings& settings_;
  const Roster& roster_;
  std::int32_t first_ = 1;
  bool shared_memory_failed_ = false;
  std::string settled_provider_;  // once `first_` has worked
  std::string in_use_;            // the provider of the latest epoch that has formed
  // Many hosts have the same trouble, so each cause names only the first.
  std::map<std::string, std::string> losses_;
};

}  // namespace tileyard
