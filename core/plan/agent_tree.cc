#include "core/plan/agent_tree.h"

namespace tileyard {
namespace {

constexpr std::int32_t kFanOut = 4;

AgentId parent(AgentId agent) { return AgentId{(index_of(agent) - 1) / kFanOut}; }

}  // namespace

AgentTree::AgentTree(Port& port, AgentId self, std::int32_t agents) : port_(port), self_(self) {
  const std::int32_t first = index_of(self) * kFanOut + 1;
  for (std::int32_t child = first; child < std::min(agents, first + kFanOut); ++child)
    neighbours_.push_back(AgentId{child});
  children_ = neighbours_.size();
  if (self != AgentId{0}) neighbours_.push_back(parent(self));
}

void AgentTree::drained() {
  if (arrivals_ < children_) return;
  arrivals_ = 0;
  fence_ = Fence::arrived;
  if (self_ == AgentId{0})
    pass_fence();
  else
    port_.send(parent(self_), {Notice::Kind::arrive});
}

void AgentTree::pass_fence() {
  fence_ = Fence::none;
  for (const AgentId child : std::span(neighbours_).first(children_))
    port_.send(child, {Notice::Kind::proceed});
}

void AgentTree::share(std::uint64_t mark, std::string_view bytes) {
  for (const AgentId neighbour : neighbours_)
    Parcels::send(port_, neighbour, Notice::Kind::value, mark, bytes);
}

bool AgentTree::receive(AgentId from, const Notice& notice) {
  if (notice.kind == Notice::Kind::arrive) {
    ++arrivals_;
    return from != AgentId{0} && parent(from) == self_;
  }
  if (notice.kind == Notice::Kind::proceed) {
    if (fence_ != Fence::arrived) return false;
    pass_fence();
    return true;
  }
  for (const AgentId neighbour : neighbours_) {
    if (neighbour != from) port_.send(neighbour, notice);
  }
  std::optional<std::string> value = parcels_.receive(from, notice);
  return !value || values_.emplace(notice.mark, *std::move(value)).second;
}

}  // namespace tileyard
