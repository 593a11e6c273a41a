// What goes along the tree of agents: fences, and the values that a flow reads.
#pragma once

#include "core/plan/call.h"
#include "core/plan/parcels.h"

namespace tileyard {

// Who runs a `read` of so many bytes of a tile. Unless that is every agent, it shares them.
inline AgentId reader_of(const Operand& tile, Index bytes) {
  constexpr Index kMostSharedBytes = 512;
  return bytes <= kMostSharedBytes ? tile.array->owner(tile.row, tile.col) : kEveryAgent;
}

// One thread at a time. Agent 0 is at the root.
class AgentTree {
 public:
  AgentTree(Port& port, AgentId self, std::int32_t agents);

  // A fence is entered, then `drained` here, and is over once that has happened everywhere.
  void enter_fence() { fence_ = Fence::draining; }
  bool draining() const { return fence_ == Fence::draining; }
  void drained();
  bool at_fence() const { return fence_ != Fence::none; }

  // Gives the bytes to every other agent, each of which must `take` them under the same mark.
  void share(std::uint64_t mark, std::string_view bytes);
  bool has(std::uint64_t mark) const { return values_.contains(mark); }
  std::string take(std::uint64_t mark) { return std::move(values_.extract(mark).mapped()); }

  // False if the notice does not fit.
  bool receive(AgentId from, const Notice& notice);

 private:
  enum class Fence : std::uint8_t { none, draining, arrived };

  void pass_fence();

  Port& port_;
  const AgentId self_;
  std::vector<AgentId> neighbours_;  // the children, and then the parent
  std::size_t children_ = 0;
  Fence fence_ = Fence::none;
  std::size_t arrivals_ = 0;  // of children
  Parcels parcels_;
  absl::flat_hash_map<std::uint64_t, std::string> values_;  // that the flow here has not got to
};

}  // namespace tileyard
