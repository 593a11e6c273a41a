// Ready tasks that run on another agent than their own. The lender stays the task's place in the graph, and
// keeps its tiles in place until it is repaid, so versions, digests and snapshots know nothing of a loan.
#pragma once

#include "core/plan/appetites.h"
#include "core/plan/copy_buffers.h"
#include "core/plan/limits.h"
#include "core/plan/parcels.h"
#include "core/plan/recycler.h"

namespace tileyard {

// One thread at a time.
class Loans {
 public:
  Loans(Port& port, LoanPort& tasks, CopyBuffers& buffers, Recycler<Copy>& copies, AgentId self,
        std::int32_t agents, Index workers);

  Appetites& appetites() { return appetites_; }
  // No loan to this agent is under way, and none will come.
  bool over() const { return borrowed_ == 0 && appetites_.all_closed(); }

  // As a lender. Of `running` tasks that the port has, takes some away, and returns how many.
  Index lend(Index running);
  // For the notices `repaid` and `declined`. Null if there is no such loan.
  PlannedTask* take_back(AgentId from, const Notice& notice);

  // As a borrower. The task, once its last piece has come, unless it is declined. It is ready to be armed.
  PlannedTask* borrow(AgentId from, const Notice& piece);
  // Its kernel has run; and one of its tiles is back with the lender.
  void finished(PlannedTask& task);
  void written_back(Copy& copy);

 private:
  // Where the borrower finds a tile.
  struct LentTile {
    RemoteAddress where;
    Index bytes;
    AgentId holder;
    std::uint32_t written;
  };
  struct Loan {
    PlannedTask* task;
    AgentId borrower;
  };

  void pause();
  bool offer(PlannedTask& task, AgentId borrower);
  bool take_tiles(PlannedTask& task, std::span<const LentTile> tiles);
  void repay(PlannedTask& task);
  void forget(PlannedTask& task);

  Port& port_;
  LoanPort& tasks_;
  CopyBuffers& buffers_;
  Recycler<Copy>& copies_;
  const AgentId self_;
  const Index workers_;
  Appetites appetites_;
  Parcels parcels_;
  absl::flat_hash_map<std::uint64_t, Loan> lent_;  // by the task's number
  Index borrowed_ = 0;
  // After a task that was not worth lending, or was declined, so many chances are let pass, and twice as many
  // the next time.
  Index pause_ = 0, last_pause_ = 0;
};

}  // namespace tileyard
