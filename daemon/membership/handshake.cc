#include "daemon/membership/handshake.h"

#include <algorithm>

#include "core/byte_count.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/random.h"

namespace tileyard {
namespace {

constexpr std::size_t kSecretBytes = 16;

}  // namespace

void Handshake::link_all(const stored::Epoch& epoch) {
  links_.reset(epoch.identities_size(), absl::OkStatus());
  for (const auto& member : roster_.members()) {
    member->linked = true;
    member->last_heard = strand_.now();
    links_.attach_control(member->id(), *member->control, member->early_pulses);
  }
}

void Handshake::begin(const stored::Epoch& epoch, bool journalled) {
  link_all(epoch);
  internal::DaemonMessage message;
  internal::Configure& configure = *message.mutable_configure();
  configure.set_agents(roster_.size());
  routes_.offer(configure);
  configure.set_secret(random_bytes(kSecretBytes));
  configure.mutable_data_roots()->Assign(settings_.data_roots.begin(), settings_.data_roots.end());
  configure.set_patience_seconds(settings_.patience.count());
  configure.set_epoch(epoch.number());
  configure.set_journalled(journalled);
  configure.set_cluster(settings_.id);
  for (std::int32_t id = 0; id < roster_.size(); ++id) {
    configure.set_id(id);
    links_.send(AgentId{id}, message);
  }
}

void Handshake::rejoin(const stored::Epoch& epoch) {
  link_all(epoch);
  for (const auto& member : roster_.members()) {
    *member->contact.emplace().mutable_route() = member->registration.standing().ready().route();
    member->take_ready(member->registration.standing().ready());
  }
  internal::DaemonMessage message;
  message.mutable_rejoined();
  links_.broadcast(message);
}

bool Handshake::take_contact(Member& member, const internal::Contact& contact) {
  if (member.contact) return true;
  member.contact = contact;
  if (!has_all_contacts()) return true;
  if (!routes_.agree()) return false;
  internal::DaemonMessage message;
  for (const auto& other : roster_.members()) {
    internal::Contact& passed_on = *message.mutable_peers()->add_contacts() =
        other->contact.value_or(contact);
    passed_on.clear_route();
  }
  links_.broadcast(message);
  return true;
}

bool Handshake::has_all_contacts() const {
  return std::ranges::all_of(roster_.members(),
                             [](const auto& member) { return member->contact.has_value(); });
}

absl::Status Handshake::take_data_stream(AgentId agent, Rpc& call) {
  if (index_of(agent) < 0 || index_of(agent) >= links_.agents() || links_.has_data(agent))
    return cluster_lost_error("no data stream is due from agent ", index_of(agent));
  links_.attach_data(agent, call);
  return absl::OkStatus();
}

bool Handshake::complete() const {
  return std::ranges::all_of(roster_.members(), [&](const auto& member) {
    return member->description.state() == v1::Agent::READY && links_.has_data(member->id());
  });
}

void Handshake::finish() {
  routes_.settle();
  for (const auto& member : roster_.members()) {
    const v1::Agent& agent = member->description;
    member->last_heard = strand_.now();
    settings_.log(absl::StrCat(
        agent_name(agent), " is ready: pid ", agent.pid(), ", ", agent.cores(), " cores, ",
        format_bytes(static_cast<double>(agent.memory())), ", ",
        agent.interface().empty() ? "shared memory" : agent.provider() + " on " + agent.interface(),
        ", BLAS kernels ", agent.blas()));
    for (const std::string& warning : member->registration.warnings()) settings_.log("warning: " + warning);
  }
}

std::pair<Member*, std::string> Handshake::laggard() const {
  for (const auto& member : roster_.members()) {
    if (member->linked && (!member->contact || !links_.has_data(member->id())))
      return {member.get(), "it did not start"};
  }
  for (const auto& member : roster_.members()) {
    if (member->linked && member->description.state() != v1::Agent::READY)
      return {member.get(), "it did not reach its peers"};
  }
  return {nullptr, ""};
}

}  // namespace tileyard
