// How the agents that have gathered become an epoch, and how their silence or a broken link is noticed.
#include <algorithm>

#include "core/byte_count.h"
#include "daemon/state/agreement.h"
#include "daemon/state/description.h"
#include "daemon/state/membership.h"
#include "daemon/state/random.h"

namespace tileyard {
namespace {

constexpr Seconds kSilenceCheck{0.25};
// A process that is starting may be slower than the patience allows one at work.
constexpr Seconds kLeastTimeToReturn{5};
// A peer that has died shows as a closed connection within this time.
constexpr Seconds kWaitForCause{0.5};
// Agents that are greeting each other give up within about this time of each other.
constexpr Seconds kWaitForReports{3};
constexpr std::size_t kSecretBytes = 16;
// An agent that sends heartbeats but reads nothing gets no more pulses than this.
constexpr std::size_t kMaxUnsentPulses = 1024;

}  // namespace

Seconds Membership::time_to_return() const { return std::max(settings_.patience, kLeastTimeToReturn); }

absl::Status Membership::adopt_functions(const internal::Register& agent) {
  auto functions = parse_functions(agent);
  if (!functions.ok()) return functions.status();
  functions_ = *std::move(functions);
  *epoch_.mutable_functions() = agent.functions();
  std::ranges::sort(*epoch_.mutable_functions(), {},
                    [](const v1::Function& f) { return std::pair(f.routine(), f.name()); });
  return absl::OkStatus();
}

void Membership::configure() {
  if (starting_) {
    std::vector<const internal::Register*> registrations;
    registrations.reserve(members_.size());
    for (const auto& member : members_) registrations.push_back(&member->registration);
    const auto provider = choose_provider(registrations, settings_.provider);
    const absl::Status status = provider.ok() ? adopt_functions(*model_) : provider.status();
    if (!status.ok()) return fail(status);
    epoch_.set_provider(*provider);
    epoch_.mutable_code()->set_release(model_->version());
    epoch_.mutable_code()->set_blas(model_->agent().blas());
    *epoch_.mutable_code()->mutable_plugins() = model_->plugins();
    settings_.log(absl::StrCat("all agents have registered, and use the provider ", *provider));
  } else {
    alarm_ = strand_.after(settings_.startup_timeout, [this] { give_up_waiting(); });
  }
  assign_ids();
  const auto agents = static_cast<std::int32_t>(members_.size());
  phase_ = Phase::connecting;
  epoch_.set_number(epoch_.number() + 1);
  epoch_.clear_identities();
  row_.touch();
  links_.reset(agents, absl::OkStatus());
  links_.set_last_run(0);

  internal::DaemonMessage message;
  internal::Configure& configure = *message.mutable_configure();
  configure.set_agents(agents);
  configure.set_provider(epoch_.provider());
  configure.set_secret(random_bytes(kSecretBytes));
  configure.mutable_data_roots()->Assign(settings_.data_roots.begin(), settings_.data_roots.end());
  configure.set_patience_seconds(settings_.patience.count());
  configure.set_epoch(epoch_.number());
  configure.set_journalled(ledger_.journalled());
  configure.set_cluster(settings_.id);
  for (std::int32_t id = 0; id < agents; ++id) {
    epoch_.add_identities(members_[id]->registration.identity());
    link(*members_[id], id);
    configure.set_id(id);
    links_.send(AgentId{id}, message);
  }
  if (!starting_) look_for_silence();
}

void Membership::rejoin() {
  if (std::ssize(members_) < epoch_.identities_size())
    return regroup("not all agents have come back to the restarted daemon");
  std::ranges::sort(members_, {}, [](const auto& member) { return member->registration.standing().id(); });
  Standings standings;
  for (const auto& member : members_) standings.push_back(&member->registration.standing());
  if (!observer_->can_go_on(standings)) return regroup("the last daemon went away in the middle of a change");
  phase_ = Phase::connecting;
  alarm_ = strand_.after(settings_.startup_timeout, [this] { give_up_waiting(); });
  links_.reset(epoch_.identities_size(), absl::OkStatus());
  for (const auto& member : members_) {
    link(*member, member->registration.standing().id());
    member->contact.emplace();
    take_ready(*member, member->registration.standing().ready());
  }
  internal::DaemonMessage message;
  message.mutable_rejoined();
  links_.broadcast(message);
  observer_->on_rejoin(standings);
  look_for_silence();
}

void Membership::link(Member& member, std::int32_t id) {
  member.linked = true;
  member.last_heard = strand_.now();
  member.description.set_id(id);
  member.description.set_provider(epoch_.provider());
  pasts_[member.registration.identity()].epoch = epoch_.number();
  links_.attach_control(AgentId{id}, *member.control, member.early_pulses);
}

// Each gets the rank that it asked for if that is free. The others fill the gaps, host by host.
void Membership::assign_ids() {
  std::ranges::stable_sort(members_, {}, [](const auto& member) { return member->description.host(); });
  std::vector<std::unique_ptr<Member>> by_id(members_.size());
  for (auto& member : members_) {
    const std::int32_t rank = member->registration.has_rank() ? member->registration.rank() : -1;
    if (rank >= 0 && rank < std::ssize(by_id) && !by_id[rank]) by_id[rank] = std::move(member);
  }
  std::erase(members_, nullptr);
  auto rest = members_.begin();
  for (std::int32_t id = 0; id < std::ssize(by_id); ++id) {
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
  if (member.linked) return links_.send(AgentId{member.description.id()}, message);
  member.control->write(message);
  ++member.early_pulses;
}

void Membership::take_ready(Member& member, const internal::Ready& ready) {
  member.description.set_state(v1::Agent::READY);
  member.description.set_interface(ready.interface());
  member.description.set_shared_memory_peers(ready.shared_memory_peers());
}

absl::Status Membership::on_data_opened(AgentId agent, Rpc& call) {
  if (!error_.ok()) return error_;
  if (index_of(agent) < 0 || index_of(agent) >= links_.agents() || links_.has_data(agent)) {
    return failure(v1::Error::CLUSTER_LOST, "no data stream is due from agent ", index_of(agent));
  }
  links_.attach_data(agent, call);
  form_if_complete();
  return absl::OkStatus();
}

void Membership::form_if_complete() {
  const auto complete = [&](const auto& member) {
    return member->description.state() == v1::Agent::READY &&
           links_.has_data(AgentId{member->description.id()});
  };
  if (phase_ != Phase::connecting || !std::ranges::all_of(members_, complete)) return;
  for (const auto& member : members_) {
    const v1::Agent& agent = member->description;
    member->last_heard = strand_.now();
    settings_.log(absl::StrCat(name_of(agent), " is ready: pid ", agent.pid(), ", ", agent.cores(),
                               " cores, ", format_bytes(static_cast<double>(agent.memory())), ", ",
                               agent.provider(), " on ", agent.interface(), ", BLAS kernels ", agent.blas()));
    for (const std::string& warning : member->registration.warnings()) settings_.log("warning: " + warning);
  }
  phase_ = Phase::formed;
  starting_ = false;
  alarm_ = {};
  changed_.notify();
  look_for_silence();
  observer_->on_formed(std::exchange(rejoining_, false));
}

void Membership::give_up_waiting() {
  const std::string within = absl::StrCat(" within ", settings_.startup_timeout.count(), " s");
  for (const auto& member : members_) {
    if (member->linked && (!member->contact || !links_.has_data(AgentId{member->description.id()})))
      return lose(*member, "it did not start" + within, true);
  }
  for (const auto& member : members_) {
    if (member->linked && member->description.state() != v1::Agent::READY)
      return lose(*member, "it did not reach its peers" + within, true);
  }
  fail(failure(v1::Error::CLUSTER_LOST, "only ", members_.size(), " of ", settings_.agents,
               " agents registered", within,
               ": see the agents' logs, or allow more time with --startup-timeout"));
}

void Membership::look_for_silence() {
  silence_alarm_ = strand_.after(kSilenceCheck, [this] { look_for_silence(); });
  const Seconds limit = phase_ == Phase::connecting ? time_to_return() : settings_.patience;
  for (const auto& member : members_) {
    if (strand_.now() - member->last_heard > limit)
      return lose(*member, absl::StrCat("it has been silent for ", limit.count(), " s"), true);
  }
}

void Membership::take_fault(Member& member, const internal::Fault& fault) {
  if (!member.linked || !fault.has_peer() || fault.peer() < 0 || fault.peer() >= std::ssize(members_))
    return lose(member, fault.message(), true);
  Member& peer = *members_[fault.peer()];
  std::string story = absl::StrCat(name_of(member.description), " cannot reach ", name_of(peer.description),
                                   " (", fault.message(), ")");
  if (starting_) return lose(peer, story, true);
  broken_links_.add(
      {member.registration.identity(), peer.registration.identity(), std::move(story), strand_.now()});
  if (verdict_alarm_) return;
  verdict_alarm_ =
      strand_.after(phase_ == Phase::connecting ? kWaitForReports : kWaitForCause, [this] { judge_links(); });
}

void Membership::judge_links() {
  std::set<std::string> identities;
  for (const auto& member : members_) identities.insert(member->registration.identity());
  const BrokenLinks::Verdict verdict =
      broken_links_.judge(identities, phase_ == Phase::connecting && !rejoining_);
  if (Member* culprit = find(verdict.culprit.value_or(""))) return lose(*culprit, verdict.story, true);
  regroup(verdict.story);
}

bool Membership::all_share_memory() const {
  return std::ranges::all_of(members_, [&](const auto& member) {
    return member->description.shared_memory_peers() >= std::ssize(members_) - 1;
  });
}

std::vector<Index> Membership::budgets() const {
  std::vector<Index> budgets;
  budgets.reserve(members_.size());
  for (const auto& member : members_) budgets.push_back(member->description.memory());
  return budgets;
}

std::string Membership::name_of(const v1::Agent& agent) {
  return absl::StrCat("agent ", agent.id(), " on ", agent.host());
}

}  // namespace tileyard
