// Who the agents are, and so whether the cluster can work. An epoch is one fixed set of them. Whatever
// changes the set ends the epoch: the agents that remain restart with empty memory, register again, and form
// the next.
#pragma once

#include "core/workflow/program.h"
#include "daemon/calls/rpc.h"
#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/membership/agent_history.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/awaited_agents.h"
#include "daemon/membership/epoch.h"
#include "daemon/membership/handshake.h"
#include "daemon/membership/member.h"
#include "daemon/membership/readiness.h"
#include "daemon/membership/roster.h"
#include "daemon/membership/watchdog.h"
#include "daemon/settings/settings.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Decides when an epoch forms and when it ends. Owned by the strand.
class Membership {
 public:
  using Standings = std::vector<const internal::Standing*>;  // by agent id

  // Is called at once, in the middle of a turn.
  class Observer {
   public:
    virtual ~Observer() = default;
    // The epoch is over, and the links are gone.
    virtual void on_epoch_ended() = 0;
    // Whether agents that have outlived a daemon can go on from where they stand; and, if so, that they do.
    virtual bool can_go_on(const Standings& standings) const = 0;
    virtual void on_rejoin(const Standings& standings) = 0;
    // All links are up. The observer calls `open` when the agents hold what they should.
    virtual void on_formed(bool rejoined) = 0;
    virtual void on_crash(const internal::Crash& crash, const std::string& host, std::int64_t epoch) = 0;
  };

  Membership(Strand& strand, const Settings& settings, AgentLinks& links, JournalWriter& journal,
             ClusterRecord& record);
  // Call once, before any event. With an `earlier` epoch, a restarted daemon waits for its agents.
  void begin(Observer& observer, const stored::Epoch* earlier);

  // The events of an agent's Control stream, which its Rpc identifies.
  void on_control(Rpc& call, internal::AgentMessage& message);
  void on_control_closed(const Rpc& call);
  // The same for its Data stream.
  absl::Status on_data_opened(AgentId agent, Rpc& call);
  void on_data_closed(const Rpc& call);

  void open();
  // Ends the epoch. Those who wait to join come in, and those who are being drained leave.
  void regroup(const std::string& reason);
  // Both are final: they seal the journal and dismiss the agents.
  void fail(const absl::Status& cause);
  void stop(const std::string& reason);

  // Marks an agent to leave, and returns its identity. Needs `ready`.
  absl::StatusOr<std::string> drain(std::int32_t id);
  // Empty while that agent is still to leave.
  std::optional<absl::Status> drained(const std::string& identity) const { return roster_.drained(identity); }
  // Whether an agent waits to join or to leave.
  bool wants_change() const { return roster_.wants_change(); }
  // Turns the newcomers away, and keeps those who were to leave.
  void refuse_change(const absl::Status& why);

  v1::Cluster::State state() const { return readiness_.state(); }
  bool ready() const { return readiness_.ready(); }
  // Why the cluster is FAILED or STOPPING.
  const absl::Status& error() const { return readiness_.error(); }
  // OK if READY or RECOVERING, and otherwise what to tell a client.
  absl::Status check_takes_work() const;
  // What was begun on the agents under another count is gone.
  std::int64_t epochs_ended() const { return readiness_.epochs_ended(); }
  Signal& changed() { return changed_; }
  // Fills in the state, the error, the agents and the warnings.
  void describe(v1::Cluster& cluster) const;

  // 0 between two epochs.
  std::int32_t agent_count() const { return links_.agents(); }
  // These three need the epoch to have formed.
  Index cores_of(AgentId agent) const { return roster_.members()[index_of(agent)]->description.cores(); }
  std::vector<Index> budgets() const { return roster_.budgets(false); }
  std::vector<Index> disk_budgets() const { return roster_.budgets(true); }
  bool all_share_memory() const { return roster_.all_share_memory(); }
  // These three need the cluster to take work.
  const stored::Code& code() const { return epoch_.get().code(); }
  const Functions& functions() const { return epoch_.functions(); }
  const google::protobuf::RepeatedPtrField<v1::Function>& function_list() const {
    return epoch_.get().functions();
  }

  // "agent 1 on node7".
  std::string name_of(AgentId agent) const {
    return agent_name(roster_.members()[index_of(agent)]->description);
  }
  // The same of the latest that was lost since the cluster was last open, or empty.
  std::string name_of_lost() const { return history_.name_of_lost(); }

 private:
  enum class Phase : std::uint8_t {
    gathering,   // agents register
    connecting,  // the handshake
    formed,
  };

  void admit(Rpc& call, internal::Register& registration);
  void gather();
  void configure();
  void rejoin();
  void begin_connecting();
  void form_if_complete();
  void give_up_waiting();
  void take_fault(Member& member, const internal::Fault& fault);
  bool can_try_another_route() const;
  void try_another_route(const std::string& reason);
  void judge_links();
  void lose(Member& member, const std::string& how, bool expel);
  void dismiss_all(bool failure);
  Seconds time_to_return() const;

  Strand& strand_;
  const Settings& settings_;
  AgentLinks& links_;
  JournalWriter& journal_;
  Observer* observer_ = nullptr;
  Phase phase_ = Phase::gathering;
  bool rejoining_ = false;  // the epoch is that of an earlier daemon
  Readiness readiness_;
  Epoch epoch_;
  Roster roster_;
  AgentHistory history_;
  AwaitedAgents awaited_;
  RouteChoice routes_;
  Handshake handshake_;
  Watchdog watchdog_;
  Signal changed_;
  Handle alarm_;  // for the next look at who has gathered, or the end of the time to start
};

}  // namespace tileyard
