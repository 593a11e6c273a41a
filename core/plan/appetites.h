// Who may lend to whom. An agent that runs short of ready tasks tells a few partners, once, and nobody polls.
#pragma once

#include <optional>

#include "core/plan/port.h"

namespace tileyard {

// One thread at a time. Partnership is mutual, and an agent has at most a dozen partners.
class Appetites {
 public:
  Appetites(Port& port, AgentId self, std::int32_t agents, Index workers);

  // As a borrower. `load` counts the tasks here that wait for nothing but a worker or a fetch.
  void tell(Index load);
  void borrowed_from(AgentId lender);
  bool all_closed() const { return open_ == 0; }

  // As a lender. Hungry partners take turns.
  bool any_hungry() const { return hungry_ > 0; }
  AgentId next_hungry();
  void lent_to(AgentId borrower);
  // There will be no more loans.
  void close();

  // `appetite` or `closed`. False if the sender is no partner.
  bool receive(AgentId from, const Notice& notice);

 private:
  struct Partner {
    bool hungry() const { return lent < may_lend; }

    AgentId id;
    std::uint64_t allowed = 0, borrowed = 0;  // by this agent, in all
    std::uint64_t may_lend = 0, lent = 0;
    std::uint64_t heard = 0;  // the mark of its latest notice
    bool closed = false;
  };

  Partner* find(AgentId id);
  void allow(Partner& partner, std::uint64_t total);
  void count_hungry();

  Port& port_;
  const Index workers_;
  std::vector<Partner> partners_;
  std::size_t open_ = 0;
  Index hungry_ = 0;
  std::size_t turn_ = 0;
  std::uint64_t told_ = 0;
  bool asking_ = false;  // some partner is allowed more than it has lent
  bool served_ = true;   // some partner has lent all that it was allowed
  bool closed_ = false;
};

}  // namespace tileyard
