// Who the agents are, from their registration to their loss, and so whether the cluster can work.
#pragma once

#include <memory>

#include "core/workflow/program.h"
#include "daemon/state/agent_links.h"
#include "daemon/state/settings.h"
#include "daemon/state/wake.h"

namespace tileyard {

// The state goes from STARTING to READY, from either to FAILED, and from any to STOPPING. Owned by the
// strand.
class Membership {
 public:
  Membership(Strand& strand, const Settings& settings, AgentLinks& links);

  // The events of an agent's Control stream, which its Call identifies.
  void on_control(Call& call, internal::AgentMessage& message);
  void on_control_closed(const Call& call);
  // The same for its Data stream.
  absl::Status on_data_opened(AgentId agent, Call& call);
  void on_data_closed(AgentId agent);

  // Dismisses the agents. Clients are told `reason`.
  void stop(const std::string& reason);

  v1::Cluster::State state() const { return state_; }
  // Why the cluster is FAILED or STOPPING.
  const absl::Status& error() const { return error_; }
  // OK if READY, and otherwise what to tell a client.
  absl::Status check_ready() const;
  Signal& changed() { return changed_; }
  // Fills in the state, the error, the agents and the warnings.
  void describe(v1::Cluster& cluster) const;

  // These three need the cluster to have been READY.
  std::vector<Index> budgets() const;
  const Functions& functions() const { return functions_; }
  const google::protobuf::RepeatedPtrField<v1::Function>& function_list() const { return function_list_; }

  // "agent 1 on node7".
  std::string name_of(AgentId agent) const;

 private:
  struct Member {
    Call* control;  // null once closed
    internal::Register registration;
    v1::Agent description;
    std::optional<internal::Contact> contact;
    std::int64_t early_pulses = 0;
    Seconds last_heard{0};
  };

  void admit(Call& call, internal::Register& registration);
  void configure();
  void assign_ids();
  void take_contact(Member& member, const internal::Contact& contact);
  void take_heartbeat(Member& member, const internal::Heartbeat& heartbeat);
  void take_fault(Member& member, const internal::Fault& fault);
  void open_if_complete();
  void give_up_waiting();
  void look_for_silence();
  void lose(Member& member, const std::string& how);
  void fail(const absl::Status& error);
  void dismiss(Member& member, bool failure);

  Strand& strand_;
  const Settings& settings_;
  AgentLinks& links_;
  v1::Cluster::State state_ = v1::Cluster::STARTING;
  absl::Status error_;
  std::vector<std::unique_ptr<Member>> members_;  // by id
  absl::flat_hash_map<const Call*, Member*> by_call_;
  bool configured_ = false;
  Functions functions_;
  google::protobuf::RepeatedPtrField<v1::Function> function_list_;
  Signal changed_;
  Handle alarm_;
};

}  // namespace tileyard
