#pragma once

#include <optional>
#include <string>

#include "daemon/calls/rpc.h"
#include "daemon/membership/agent_links.h"
#include "daemon/strand/strand.h"

namespace tileyard {

// "agent 1 on node7".
std::string agent_name(const v1::Agent& agent);

// These two end an agent's Control stream. The agent then exits, or executes its program again and registers
// anew.
void send_shutdown(Rpc& call, const absl::Status& why, bool failure);
void send_restart(Rpc& call, const std::string& reason);

// One agent, from its registration until its Control stream ends. Owned by the strand.
struct Member {
  Rpc* control;  // null once it is dismissed
  internal::Register registration;
  v1::Agent description;
  std::optional<internal::Contact> contact;
  bool linked = false;            // it has an id in this epoch
  std::int64_t early_pulses = 0;  // sent before it was linked
  Seconds last_heard{0};

  AgentId id() const { return AgentId{description.id()}; }
  const std::string& identity() const { return registration.identity(); }
  // Whether it is in this epoch, or still in that of an earlier daemon.
  bool in_epoch() const { return linked || registration.has_standing(); }
  bool draining() const { return description.state() == v1::Agent::DRAINING; }

  // Notes its load, and answers with a pulse.
  void take_heartbeat(const internal::Heartbeat& heartbeat, AgentLinks& links);
  void take_ready(const internal::Ready& ready);
};

}  // namespace tileyard
