// Is told of everything that a survey looks at closely, in the order of the flow.
#pragma once

#include "agent/host/bound_call.h"

namespace tileyard {

class FlowObserver {
 public:
  virtual ~FlowObserver() = default;

  // An `input` is an array that the cluster keeps. Ids count up from 1.
  virtual void array_added(const FlowArray& array, bool input) = 0;
  virtual void array_dropped(const FlowArray& array) = 0;
  // Only a call that has passed all checks.
  virtual void task(const BoundCall& bound, const Call& call, AgentId place, double flops) = 0;
  virtual void read(const Operand& tile) = 0;
  virtual void fence() = 0;
  virtual void team_step() = 0;
  // In a thorough survey: a tile must travel, even if no copy is ever dropped.
  virtual void moved(AgentId from, AgentId to, Index bytes) = 0;
};

}  // namespace tileyard
