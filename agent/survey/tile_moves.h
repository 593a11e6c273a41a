// The tiles that must travel, even if no copy is ever dropped for want of room.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <functional>

#include "core/plan/range_call.h"

namespace tileyard {

// One thread.
class TileMoves {
 public:
  using Moved = std::function<void(AgentId from, AgentId to, Index bytes)>;

  TileMoves(std::int32_t agents, Moved moved) : agents_(agents), moved_(std::move(moved)) {}

  void call(std::span<const Operand> operands, AgentId place);
  // `runner` is its regular_place.
  void range(const RangeCall& range, const RangeOperand& runner);
  void drop(const FlowArray& array) { readers_.erase(array.id()); }

 private:
  // By column and row: the agents that have a copy of the present version, in order.
  using Readers = absl::btree_map<std::pair<Index, Index>, absl::InlinedVector<AgentId, 4>>;

  void read(const FlowArray& array, Index i, Index j, AgentId reader);
  void write(const Operand& operand, Index i, Index j, AgentId writer);

  const std::int32_t agents_;
  const Moved moved_;
  absl::flat_hash_map<ArrayId, Readers> readers_;
};

// Whether every task of a range finds the operand's tile on the agent that runs it.
bool lies_with(const RangeOperand& operand, const RangeOperand& runner, const IndexSpace& space);

}  // namespace tileyard
