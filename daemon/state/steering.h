// Changes a running job's parameters: holds all agents, learns how far each is, and names the next iteration.
#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "daemon/state/agent_links.h"
#include "daemon/state/wake.h"

namespace tileyard {

struct SteeringOrder {
  std::map<std::string, std::string> params;
  Wake on_result;
  std::optional<absl::StatusOr<std::int64_t>> iteration;  // the first with the new values
};

// Serves one order at a time. Owned by the strand.
class Steering {
 public:
  Steering(AgentLinks& links, std::int64_t job) : links_(links), job_(job) {}

  // An order whose owner has gone by its turn changes nothing.
  void add(const std::shared_ptr<SteeringOrder>& order);
  void on_held(const internal::Held& held);
  bool holding() const { return answers_due_ > 0; }

 private:
  void hold_for_next();

  AgentLinks& links_;
  std::int64_t job_;
  std::deque<std::weak_ptr<SteeringOrder>> waiting_;  // one for each open call
  std::weak_ptr<SteeringOrder> current_;
  std::int32_t answers_due_ = 0;
  std::int64_t furthest_ = 0;
  bool ended_ = false;
};

}  // namespace tileyard
