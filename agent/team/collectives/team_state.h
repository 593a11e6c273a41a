// One team as one of its members knows it: its collectives, which run in the order of their calls.
#pragma once

#include <map>

#include "agent/team/collectives/algorithms.h"
#include "agent/team/collectives/ring_link.h"

namespace tileyard::collectives {

// A member's messages may come before this one has finished the split that makes the team, so the state
// exists from the first of them, and runs nothing until `join`. The member's thread owns it.
class TeamState : public ty_subteam {
 public:
  TeamState(MemberPort& port, std::uint64_t id) : ty_subteam{}, port_(port), id_(id) {}
  TeamState(const TeamState&) = delete;
  TeamState& operator=(const TeamState&) = delete;

  // `agents` has the members' ranks in the step. `name` is for errors.
  void join(std::vector<int> agents, int own_rank, std::string name);
  std::uint64_t id() const { return id_; }

  // Checks the call, queues it, and runs it as far as it goes. Gives the value that `finished` has once it is
  // done, or nothing if the job has failed. It keeps `completion`, which may be null, only if it is not done.
  std::optional<std::uint64_t> start(const ty_collective& call, ty_completion* completion,
                                     bool splits = false);
  std::uint64_t started() const { return started_; }
  std::uint64_t finished() const { return finished_; }
  bool busy() const { return !queue_.empty(); }
  bool advance();

  void receive(int agent, const MessageHead& head, Bytes body);
  // This member calls no more collectives. Its successor compares the two members' histories.
  void close();
  bool closed() const { return closed_; }
  // Whether the members on this host have read all that this one sent. `dissolve` needs that, and `close`.
  bool drained();
  void dissolve();
  // Ends every collective for good.
  void abandon();
  std::string waiting_for() const;

 private:
  struct Operation {
    Operation(const ty_collective& raw, int rank, int size) : call(raw, rank, size) {}
    Call call;
    ty_completion* completion = nullptr;
    Steps steps;
  };
  struct Channel {
    Channel(MemberPort& port, std::uint64_t team, int agent)
        : messages(port, team, agent), ring(port, team, agent, messages) {}
    MessageLink messages;
    RingLink ring;
  };
  struct Closing {
    Intent last;
    std::uint64_t history;
    std::uint64_t started;
  };

  Channel& channel_to(int agent) { return channels_.try_emplace(agent, port_, id_, agent).first->second; }
  void begin();
  void retire();
  void compare_histories();
  void disagree(const std::string& how);
  void fail(const std::string& message);

  MemberPort& port_;
  const std::uint64_t id_;
  std::string name_;
  std::map<int, Channel> channels_;
  std::optional<Stage> stage_;
  std::deque<Operation> queue_;
  std::uint64_t started_ = 0, finished_ = 0;
  Intent last_;
  std::uint64_t history_ = 0;  // a digest of all intents
  std::optional<Closing> predecessor_;
  bool closed_ = false;
  bool stopped_ = false;
};

}  // namespace tileyard::collectives
