// The simulated network: a link out of and a link into each node, and a switch that is never the limit.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "agent/simulation/agenda.h"
#include "agent/simulation/conditions.h"
#include "core/plan/records.h"
#include "core/plan/recycler.h"

namespace tileyard {

// The bytes of tiles on one node's links.
struct Traffic {
  Index sent = 0;
  Index received = 0;
};

// One thread. A link carries one tile at a time, in order of arrival. As in the fabric, an agent has only a
// few chunks under way with each peer, so the readers of one owner take turns. Notices take only the latency.
class Links final : private Alarm {
 public:
  class Node {
   public:
    virtual void receive(AgentId from, const Notice& notice) = 0;
    virtual void transferred(Copy& copy) = 0;

   protected:
    ~Node() = default;
  };

  Links(Agenda& agenda, const Conditions& conditions)
      : agenda_(agenda), conditions_(conditions), ends_(conditions.agents) {}

  void attach(AgentId agent, Node& node) { ends_[index_of(agent)].node = &node; }
  void send(AgentId from, AgentId to, const Notice& notice);
  // Fetches the copy for its `holder`, or writes it back.
  void transfer(AgentId holder, Copy& copy, bool write);

  const Traffic& traffic(AgentId agent) const { return ends_[index_of(agent)].traffic; }

 private:
  struct Letter {
    double due;
    AgentId from, to;
    Notice notice;
  };
  struct Transfer final : Alarm {
    void ring() override { arriving ? links->finish(*this) : links->arrive(*this); }

    Links* links = nullptr;
    Copy* copy = nullptr;
    Transfer* next = nullptr;
    AgentId holder{};
    bool write = false;
    bool arriving = false;
  };
  // The transfers of one holder with one source.
  struct Lane {
    Transfer* first = nullptr;  // of those that wait
    Transfer* last = nullptr;
    Index chunks = 0;  // under way
  };
  struct End {
    Node* node = nullptr;
    double sending_until = 0;
    double receiving_until = 0;
    Traffic traffic;
  };

  void ring() override;
  Lane& lane_of(const Transfer& transfer) { return lanes_[{transfer.holder, transfer.copy->source}]; }
  void post(Lane& lane);
  void arrive(Transfer& transfer);
  void finish(Transfer& transfer);

  Agenda& agenda_;
  const Conditions conditions_;
  std::vector<End> ends_;
  std::deque<Letter> letters_;  // bounded by the planners' per-tile state
  Recycler<Transfer> transfers_;
  absl::flat_hash_map<std::pair<AgentId, AgentId>, Lane> lanes_;
};

}  // namespace tileyard
