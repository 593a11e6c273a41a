#include "daemon/membership/route_choice.h"

#include <algorithm>
#include <limits>

#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

constexpr std::size_t kMostLosses = 8;

const internal::Route& route_of(const Member& member) { return member.contact.value().route(); }

}  // namespace

std::string RouteChoice::named_provider() const {
  for (const auto& member : roster_.members()) {
    if (settings_.provider.empty() && !member->registration.provider().empty())
      return member->registration.provider();
  }
  return settings_.provider;
}

absl::Status RouteChoice::check(const internal::Register& agent) const {
  const std::string provider = settled_provider_.empty() ? named_provider() : settled_provider_;
  if (provider.empty() || agent.provider().empty() || agent.provider() == provider) return absl::OkStatus();
  return cluster_lost_error("the agent on ", agent.agent().host(), " (pid ", agent.agent().pid(),
                            ") cannot use the libfabric provider ", in_quotes(provider), ", only ",
                            in_quotes(agent.provider()), ": give all agents the same --provider");
}

bool RouteChoice::all_share_a_host() const {
  const std::string& domain = roster_.members().front()->registration.memory_domain();
  return !domain.empty() && std::ranges::all_of(roster_.members(), [&](const auto& member) {
    return member->registration.memory_domain() == domain;
  });
}

void RouteChoice::offer(internal::Configure& configure) {
  configure.set_provider(named_provider());
  if (all_share_a_host() && !shared_memory_failed_) return;
  if (!settled_provider_.empty()) configure.set_provider(settled_provider_);
  configure.set_first_route(first_);
  configure.set_last_route(settled_provider_.empty() ? std::numeric_limits<std::int32_t>::max() : first_);
}

bool RouteChoice::agree() {
  const auto [fastest, slowest] = std::ranges::minmax_element(
      roster_.members(), {}, [](const auto& member) { return route_of(*member).number(); });
  for (const auto& member : roster_.members()) {
    for (const std::string& loss : route_of(*member).losses())
      note_loss(loss, agent_name(member->description) + " ");
  }
  const internal::Route& fast = route_of(**fastest);
  const internal::Route& slow = route_of(**slowest);
  if (fast.provider() != slow.provider() && slow.losses().empty()) {
    note_loss("has no card for " + fast.provider() + ". Leave such hosts out",
              agent_name((*slowest)->description) + " ");
  }
  first_ = std::max(first_, slow.number());
  return fast.number() == slow.number();
}

std::int32_t RouteChoice::next() const {
  if (route_of(*roster_.members().front()).number() == 0) return first_;
  std::int32_t next = 0;
  for (const auto& member : roster_.members()) {
    const std::int32_t own = route_of(*member).next();
    if (own != 0 && (next == 0 || own < next)) next = own;
  }
  return next;
}

void RouteChoice::give_up(const std::string& story) {
  const internal::Route& route = route_of(*roster_.members().front());
  shared_memory_failed_ |= route.number() == 0;
  first_ = next();
  note_loss(absl::StrCat(story, route.number() == 0 ? ". Let the agents read each other's /proc/PID/fd"
                                                    : ". Mend that link, or name another with --interface"),
            "");
}

void RouteChoice::settle() {
  const internal::Route& route = route_of(*roster_.members().front());
  in_use_ = route.provider();
  if (route.number() != 0) {
    first_ = route.number();
    settled_provider_ = route.provider();
  } else if (settled_provider_.empty()) {
    first_ = 1;
    losses_.clear();
  }
}

void RouteChoice::note_loss(const std::string& cause, const std::string& who) {
  if (losses_.size() < kMostLosses && losses_.emplace(cause, who).second)
    settings_.log(absl::StrCat("warning: ", who, cause));
}

void RouteChoice::describe(v1::Cluster& cluster) const {
  if (settled_provider_.empty() || in_use_ != settled_provider_) return;
  for (const auto& [cause, who] : losses_)
    cluster.add_warnings(absl::StrCat("tiles take a slower way, over ", in_use_, ", because ", who, cause));
}

}  // namespace tileyard
