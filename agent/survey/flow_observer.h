// Is told of everything that a survey looks at closely, in the order of the flow.
#pragma once

#include "agent/host/bound_call.h"
#include "core/plan/range_call.h"

namespace tileyard {

class FlowObserver {
 public:
  virtual ~FlowObserver() = default;

  // Ids count up from 1.
  virtual void array_added(const FlowArray& array) = 0;
  virtual void array_dropped(const FlowArray& array) = 0;
  // Only a call that has passed all checks.
  virtual void task(const BoundCall& bound, const Call& call, AgentId place, double flops) = 0;
  // A long regular range comes as one task for each of its zones, which stands for `count`, and then whole.
  virtual void zone(int number, const BoundCall& bound, double flops, Index count) = 0;
  virtual void range(const RangeCall& range) = 0;
  virtual void read(const Operand& tile, AgentId reader) = 0;
  virtual void fence() = 0;
  virtual void team_step() = 0;
  // In a thorough survey: a tile must travel, even if no copy is ever dropped.
  virtual void moved(AgentId from, AgentId to, Index bytes) = 0;
};

}  // namespace tileyard
