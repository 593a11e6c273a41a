// Who the agents are, and so whether the cluster can work. An epoch is one fixed set of them. Whatever
// changes the set ends the epoch: the agents that remain restart with empty memory, register again, and form
// the next.
#pragma once

#include <memory>

#include "core/workflow/program.h"
#include "daemon/state/agent_links.h"
#include "daemon/state/broken_links.h"
#include "daemon/state/ledger.h"
#include "daemon/state/settings.h"

namespace tileyard {

// Owned by the strand.
class Membership {
 public:
  using Standings = std::vector<const internal::Standing*>;  // by agent id

  // Is called at once, in the middle of a turn.
  class Observer {
   public:
    virtual ~Observer() = default;
    // The epoch is over, and the links are gone.
    virtual void on_break() = 0;
    // Whether agents that have outlived a daemon can go on from where they stand; and, if so, that they do.
    virtual bool can_go_on(const Standings& standings) const = 0;
    virtual void on_rejoin(const Standings& standings) = 0;
    // All links are up. The observer calls `open` when the agents hold what they should.
    virtual void on_formed(bool rejoined) = 0;
    virtual void on_crash(const internal::Crash& crash, const std::string& host, std::int64_t epoch) = 0;
  };

  Membership(Strand& strand, const Settings& settings, AgentLinks& links, Ledger& ledger);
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
  // Both are final: they seal the ledger and dismiss the agents.
  void fail(const absl::Status& error);
  void stop(const std::string& reason);

  // Marks an agent to leave, and returns its identity. Needs `ready`.
  absl::StatusOr<std::string> drain(std::int32_t id);
  // Empty while that agent is still to leave.
  std::optional<absl::Status> drained(const std::string& identity) const;
  bool wants_change() const;
  // Turns the newcomers away, and keeps those who were to leave.
  void refuse_change(const absl::Status& why);

  v1::Cluster::State state() const;
  bool ready() const { return error_.ok() && phase_ == Phase::open; }
  // Why the cluster is FAILED or STOPPING.
  const absl::Status& error() const { return error_; }
  // OK if READY or RECOVERING, and otherwise what to tell a client.
  absl::Status check_takes_work() const;
  // Counts the ends of epochs. What was begun on the agents under another count is gone.
  std::int64_t breaks() const { return breaks_; }
  Signal& changed() { return changed_; }
  // Fills in the state, the error, the agents and the warnings.
  void describe(v1::Cluster& cluster) const;

  // These two need the epoch to have formed.
  std::vector<Index> budgets() const;
  bool all_share_memory() const;
  // These three need the cluster to take work.
  const stored::Code& code() const { return epoch_.code(); }
  const Functions& functions() const { return functions_; }
  const google::protobuf::RepeatedPtrField<v1::Function>& function_list() const { return epoch_.functions(); }

  // "agent 1 on node7".
  std::string name_of(AgentId agent) const { return name_of(members_[index_of(agent)]->description); }
  // The same of the latest that was lost since the cluster was last open, or empty.
  std::string name_of_lost() const { return lost_.empty() ? "" : name_of(lost_.back()); }

 private:
  enum class Phase : std::uint8_t { gathering, connecting, formed, open };

  struct Member {
    Rpc* control;
    internal::Register registration;
    v1::Agent description;
    std::optional<internal::Contact> contact;
    bool linked = false;  // it has an id in this epoch
    std::int64_t early_pulses = 0;
    Seconds last_heard{0};
  };
  using Members = std::vector<std::unique_ptr<Member>>;

  // What is remembered of an agent from one registration to the next.
  struct Past {
    std::int64_t epoch = 0;  // the last that it was in
    bool expelled = false;
    int stray_crashes = 0;  // in no job
  };

  static std::string name_of(const v1::Agent& agent);

  // Who belongs: membership.cc.
  void admit(Rpc& call, internal::Register& registration);
  absl::Status check_newcomer(const internal::Register& registration);
  bool is_expected_back(const internal::Register& registration) const;
  void await(const std::string& identity, Seconds time);
  void gather();
  void lose(Member& member, const std::string& how, bool expel);
  void end(const absl::Status& error, bool failure);
  void dismiss(Member& member, const absl::Status& why, bool failure);
  Member* find(const std::string& identity) const;

  // How they become an epoch, and stay one: membership_epoch.cc.
  void configure();
  void rejoin();
  absl::Status adopt_functions(const internal::Register& agent);
  void assign_ids();
  void link(Member& member, std::int32_t id);
  void take_contact(Member& member, const internal::Contact& contact);
  void take_ready(Member& member, const internal::Ready& ready);
  void take_heartbeat(Member& member, const internal::Heartbeat& heartbeat);
  void form_if_complete();
  void give_up_waiting();
  void look_for_silence();
  void take_fault(Member& member, const internal::Fault& fault);
  void judge_links();
  Seconds time_to_return() const;

  Strand& strand_;
  const Settings& settings_;
  AgentLinks& links_;
  Ledger& ledger_;
  Observer* observer_ = nullptr;
  Phase phase_ = Phase::gathering;
  bool starting_ = true;    // no epoch has formed yet, so any loss fails the cluster
  bool rejoining_ = false;  // the epoch is that of an earlier daemon
  bool stopping_ = false;
  absl::Status error_;
  stored::Epoch epoch_;
  Ledger::Row row_;
  std::int64_t breaks_ = 0;
  int breaks_since_open_ = 0;
  Members members_;  // by id, once they are linked
  Members joining_;
  absl::flat_hash_map<const Rpc*, Member*> by_call_;
  std::map<std::string, Seconds> awaited_;  // until when, by identity
  Seconds last_hope_{0};                    // with no agent by then, the cluster fails
  std::map<std::string, Past> pasts_;       // of recent epochs
  std::vector<v1::Agent> lost_;             // since the cluster was last open
  std::deque<std::string> losses_;          // the latest few, in words
  absl::Status change_error_;
  std::optional<internal::Register> model_;  // what all must agree with
  Functions functions_;
  Signal changed_;
  Handle alarm_;
  Handle silence_alarm_;
  BrokenLinks broken_links_;
  Handle verdict_alarm_;  // set while reports are collected, after which the epoch ends
};

}  // namespace tileyard
