#include "daemon/state/membership.h"

#include <algorithm>

#include "core/byte_count.h"
#include "daemon/state/agreement.h"
#include "daemon/state/description.h"
#include "daemon/state/random.h"

namespace tileyard {
namespace {

constexpr Seconds kSilenceCheck{0.25};
constexpr std::size_t kSecretBytes = 16;
// An agent that sends heartbeats but reads nothing gets no more pulses than this.
constexpr std::size_t kMaxUnsentPulses = 1024;

template <class... Parts>
absl::Status lost(const Parts&... parts) {
  return failure(v1::Error::CLUSTER_LOST, parts...);
}

internal::DaemonMessage shutdown_message(const absl::Status& reason, bool failure) {
  internal::DaemonMessage message;
  message.mutable_shutdown()->set_reason(reason.message());
  message.mutable_shutdown()->set_failure(failure);
  return message;
}

}  // namespace

Membership::Membership(Strand& strand, const Settings& settings, AgentLinks& links)
    : strand_(strand),
      settings_(settings),
      links_(links),
      alarm_(strand.after(settings.startup_timeout, [this] { give_up_waiting(); })) {}

void Membership::on_control(Call& call, internal::AgentMessage& message) {
  const auto found = by_call_.find(&call);
  if (found == by_call_.end()) {
    if (!message.has_registration()) return call.finish(bad_input("an agent must register first"));
    return admit(call, *message.mutable_registration());
  }
  Member& member = *found->second;
  member.last_heard = strand_.now();
  if (message.has_heartbeat()) take_heartbeat(member, message.heartbeat());
  if (message.has_fault()) take_fault(member, message.fault());
  if (!configured_) return;
  if (message.has_contact()) take_contact(member, message.contact());
  if (message.has_ready() && state_ == v1::Cluster::STARTING) {
    member.description.set_state(v1::Agent::READY);
    member.description.set_interface(message.ready().interface());
    member.description.set_shared_memory_peers(message.ready().shared_memory_peers());
    open_if_complete();
  }
  links_.deliver(AgentId{member.description.id()}, message);
}

void Membership::on_control_closed(const Call& call) {
  const auto found = by_call_.find(&call);
  if (found != by_call_.end()) lose(*found->second, "its connection closed, as when it crashes or is killed");
}

absl::Status Membership::on_data_opened(AgentId agent, Call& call) {
  if (!error_.ok()) return error_;
  if (!configured_ || index_of(agent) < 0 || index_of(agent) >= links_.agents() || links_.has_data(agent)) {
    return bad_input("no data stream is due from agent ", index_of(agent));
  }
  links_.attach_data(agent, call);
  open_if_complete();
  return absl::OkStatus();
}

void Membership::on_data_closed(AgentId agent) {
  lose(*members_[index_of(agent)], "its connection closed, as when it crashes or is killed");
}

void Membership::admit(Call& call, internal::Register& registration) {
  absl::Status status = error_;
  if (status.ok() && configured_) {
    status = lost("the cluster already has the ", settings_.agents, " agents that it was started for");
  } else if (status.ok()) {
    status = check_release(registration);
    if (!members_.empty()) status.Update(check_agreement(members_.front()->registration, registration));
    if (!status.ok()) fail(status);
  }
  if (!status.ok()) {
    call.write(shutdown_message(status, true));
    return call.finish(status);
  }
  if (!members_.empty()) registration.clear_functions();
  v1::Agent description = registration.agent();
  description.set_id(static_cast<std::int32_t>(members_.size()));
  description.set_state(v1::Agent::STARTING);
  members_.push_back(std::make_unique<Member>(&call, std::move(registration), std::move(description)));
  by_call_[&call] = members_.back().get();
  if (std::ssize(members_) == settings_.agents) configure();
}

void Membership::configure() {
  std::vector<const internal::Register*> registrations;
  registrations.reserve(members_.size());
  for (const auto& member : members_) registrations.push_back(&member->registration);
  const auto provider = choose_provider(registrations, settings_.provider);
  if (!provider.ok()) return fail(provider.status());
  auto functions = parse_functions(*registrations.front());
  if (!functions.ok()) return fail(functions.status());
  functions_ = *std::move(functions);
  function_list_ = registrations.front()->functions();
  std::ranges::sort(function_list_, {},
                    [](const v1::Function& f) { return std::pair(f.routine(), f.name()); });
  assign_ids();
  configured_ = true;
  settings_.log(absl::StrCat("all agents have registered, and use the provider ", *provider));

  internal::DaemonMessage message;
  internal::Configure& configure = *message.mutable_configure();
  configure.set_agents(settings_.agents);
  configure.set_provider(*provider);
  configure.set_secret(random_bytes(kSecretBytes));
  configure.mutable_data_roots()->Assign(settings_.data_roots.begin(), settings_.data_roots.end());
  configure.set_patience_seconds(settings_.patience.count());
  for (const auto& member : members_) {
    const AgentId id{member->description.id()};
    member->description.set_provider(*provider);
    configure.set_id(index_of(id));
    links_.attach_control(id, *member->control, member->early_pulses);
    links_.send(id, message);
  }
}

// Each gets the rank that it asked for if that is free. The others fill the gaps, host by host.
void Membership::assign_ids() {
  std::ranges::stable_sort(members_, {}, [](const auto& member) { return member->description.host(); });
  std::vector<std::unique_ptr<Member>> by_id(members_.size());
  for (auto& member : members_) {
    const std::int32_t rank = member->registration.has_rank() ? member->registration.rank() : -1;
    if (rank >= 0 && rank < settings_.agents && !by_id[rank]) by_id[rank] = std::move(member);
  }
  std::erase(members_, nullptr);
  auto rest = members_.begin();
  for (std::int32_t id = 0; id < settings_.agents; ++id) {
    if (!by_id[id]) by_id[id] = std::move(*rest++);
    by_id[id]->description.set_id(id);
  }
  members_ = std::move(by_id);
}

void Membership::take_contact(Member& member, const internal::Contact& contact) {
  if (member.contact) return;
  member.contact = contact;
  if (!std::ranges::all_of(members_, [](const auto& other) { return other->contact.has_value(); })) return;
  internal::DaemonMessage message;
  for (const auto& other : members_)
    *message.mutable_peers()->add_contacts() = other->contact.value_or(contact);
  links_.broadcast(message);
}

void Membership::take_heartbeat(Member& member, const internal::Heartbeat& heartbeat) {
  member.description.set_memory_used(heartbeat.load().memory_used());
  member.description.set_busy_seconds(heartbeat.load().busy_seconds());
  member.description.set_tasks(heartbeat.load().tasks());
  member.description.set_fabric_bytes(heartbeat.load().fabric_bytes());
  if (member.control->unsent() >= kMaxUnsentPulses) return;
  internal::DaemonMessage message;
  message.mutable_pulse()->set_agent_nanoseconds(heartbeat.agent_nanoseconds());
  message.mutable_pulse()->set_daemon_nanoseconds(steady_nanoseconds());
  if (configured_) return links_.send(AgentId{member.description.id()}, message);
  member.control->write(message);
  ++member.early_pulses;
}

void Membership::take_fault(Member& member, const internal::Fault& fault) {
  if (!configured_ || !fault.has_peer() || fault.peer() < 0 || fault.peer() >= settings_.agents) {
    return lose(member, fault.message());
  }
  lose(*members_[fault.peer()],
       absl::StrCat(name_of(AgentId{member.description.id()}), " cannot reach it (", fault.message(), ")"));
}

void Membership::open_if_complete() {
  const auto complete = [&](const auto& member) {
    return member->description.state() == v1::Agent::READY &&
           links_.has_data(AgentId{member->description.id()});
  };
  if (state_ != v1::Cluster::STARTING || !std::ranges::all_of(members_, complete)) return;
  for (const auto& member : members_) {
    const v1::Agent& agent = member->description;
    member->last_heard = strand_.now();
    settings_.log(absl::StrCat(name_of(AgentId{agent.id()}), " is ready: pid ", agent.pid(), ", ",
                               agent.cores(), " cores, ", format_bytes(static_cast<double>(agent.memory())),
                               ", ", agent.provider(), " on ", agent.interface(), ", BLAS kernels ",
                               agent.blas()));
    for (const std::string& warning : member->registration.warnings()) settings_.log("warning: " + warning);
  }
  state_ = v1::Cluster::READY;
  changed_.notify();
  look_for_silence();
}

void Membership::give_up_waiting() {
  const std::string within = absl::StrCat(" within ", settings_.startup_timeout.count(), " s");
  for (const auto& member : members_) {
    const AgentId id{member->description.id()};
    if (configured_ && (!member->contact || !links_.has_data(id)))
      return lose(*member, "it did not start" + within);
  }
  for (const auto& member : members_) {
    if (configured_ && member->description.state() != v1::Agent::READY) {
      return lose(*member, "it did not reach its peers" + within);
    }
  }
  fail(lost("only ", members_.size(), " of ", settings_.agents, " agents registered", within,
            ": see the agents' logs, or allow more time with --startup-timeout"));
}

void Membership::look_for_silence() {
  for (const auto& member : members_) {
    if (strand_.now() - member->last_heard > settings_.patience) {
      lose(*member, absl::StrCat("it has been silent for ", settings_.patience.count(), " s"));
    }
  }
  alarm_ = strand_.after(kSilenceCheck, [this] { look_for_silence(); });
}

void Membership::lose(Member& member, const std::string& how) {
  if (member.control == nullptr) return;
  const absl::Status error =
      lost(name_of(AgentId{member.description.id()}), " (pid ", member.description.pid(), ") ",
           state_ == v1::Cluster::STARTING ? "could not start: " : "was lost: ", how,
           "; see its log, and start the cluster again");
  if (!error_.ok()) settings_.log(std::string(error.message()));
  fail(error);
  dismiss(member, true);
  member.description.set_state(v1::Agent::LOST);
}

void Membership::fail(const absl::Status& error) {
  if (!error_.ok()) return;
  settings_.log(absl::StrCat("the cluster has failed: ", error.message()));
  error_ = error;
  if (std::exchange(state_, v1::Cluster::FAILED) == v1::Cluster::STARTING) {
    alarm_ = {};
    for (const auto& member : members_) dismiss(*member, true);
  }
  changed_.notify();
}

void Membership::stop(const std::string& reason) {
  if (state_ == v1::Cluster::STOPPING) return;
  error_ = lost("the cluster was stopped: ", reason);
  settings_.log(std::string(error_.message()));
  state_ = v1::Cluster::STOPPING;
  alarm_ = {};
  for (const auto& member : members_) dismiss(*member, false);
  changed_.notify();
}

void Membership::dismiss(Member& member, bool failure) {
  Call* control = std::exchange(member.control, nullptr);
  if (control == nullptr) return;
  by_call_.erase(control);
  const absl::Status status = failure ? error_ : absl::OkStatus();
  control->write(shutdown_message(error_, failure));
  control->finish(status);
  if (configured_) links_.close(AgentId{member.description.id()}, status);
}

absl::Status Membership::check_ready() const {
  if (state_ != v1::Cluster::STARTING) return error_;
  return lost("the cluster is still starting, with ", members_.size(), " of ", settings_.agents,
              " agents: try again when it is ready");
}

void Membership::describe(v1::Cluster& cluster) const {
  cluster.set_state(state_);
  if (!error_.ok()) *cluster.mutable_error() = as_error(error_);
  std::set<std::string> warnings;
  for (const auto& member : members_) {
    *cluster.add_agents() = member->description;
    warnings.insert(member->registration.warnings().begin(), member->registration.warnings().end());
  }
  cluster.mutable_warnings()->Assign(warnings.begin(), warnings.end());
}

std::vector<Index> Membership::budgets() const {
  std::vector<Index> budgets;
  budgets.reserve(members_.size());
  for (const auto& member : members_) budgets.push_back(member->description.memory());
  return budgets;
}

std::string Membership::name_of(AgentId agent) const {
  return absl::StrCat("agent ", index_of(agent), " on ", members_[index_of(agent)]->description.host());
}

}  // namespace tileyard
