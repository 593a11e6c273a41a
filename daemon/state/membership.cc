#include "daemon/state/membership.h"

#include <algorithm>

#include "daemon/state/agreement.h"
#include "daemon/state/failure.h"

namespace tileyard {
namespace {

constexpr Seconds kGatherCheck{0.05};
// An agent whose connection has closed is dead, unless it has crashed and is restarting. It then has a head
// start on the others, and one that comes later still can join.
constexpr Seconds kGraceAfterClosing{0.5};
constexpr Seconds kLastHope{5};
constexpr int kMaxBreaksInARow = 32;
constexpr int kMaxStrayCrashes = 2;
constexpr std::int64_t kEpochsRemembered = 256;
constexpr std::size_t kLossesShown = 8;
constexpr const char* kClosed = "its connection closed, as when it crashes or is killed";

template <class... Parts>
absl::Status lost(const Parts&... parts) {
  return failure(v1::Error::CLUSTER_LOST, parts...);
}

void send_shutdown(Rpc& call, const absl::Status& why, bool failure) {
  internal::DaemonMessage message;
  message.mutable_shutdown()->set_reason(why.message());
  message.mutable_shutdown()->set_failure(failure);
  call.write(message);
  call.finish(failure ? why : absl::OkStatus());
}

void send_restart(Rpc& call, const std::string& reason) {
  internal::DaemonMessage message;
  message.mutable_restart()->set_reason(reason);
  call.write(message);
  call.finish(absl::OkStatus());
}

}  // namespace

Membership::Membership(Strand& strand, const Settings& settings, AgentLinks& links, Ledger& ledger)
    : strand_(strand),
      settings_(settings),
      links_(links),
      ledger_(ledger),
      row_(ledger, "epoch", "latest", [this](stored::Row& row) { *row.mutable_epoch() = epoch_; }) {}

void Membership::begin(Observer& observer, const stored::Epoch* earlier) {
  observer_ = &observer;
  if (earlier == nullptr || earlier->identities().empty() || settings_.start != Settings::Start::restart) {
    epoch_.set_number(earlier == nullptr ? 0 : earlier->number());
    alarm_ = strand_.after(settings_.startup_timeout, [this] { give_up_waiting(); });
    return;
  }
  epoch_ = *earlier;
  starting_ = false;
  rejoining_ = true;
  internal::Register offer;
  *offer.mutable_functions() = epoch_.functions();
  if (const absl::Status status = adopt_functions(offer); !status.ok()) return fail(status);
  for (const std::string& identity : epoch_.identities()) await(identity, time_to_return());
  losses_.emplace_back("the daemon was restarted");
  gather();
}

void Membership::on_control(Rpc& call, internal::AgentMessage& message) {
  const auto found = by_call_.find(&call);
  if (found == by_call_.end()) {
    if (!message.has_registration()) return call.finish(bad_input("an agent must register first"));
    return admit(call, *message.mutable_registration());
  }
  Member& member = *found->second;
  member.last_heard = strand_.now();
  if (message.has_heartbeat()) take_heartbeat(member, message.heartbeat());
  if (message.has_fault()) return take_fault(member, message.fault());
  // A job must not fail for a peer that is about to be lost.
  if (!member.linked || verdict_alarm_) return;
  if (message.has_contact()) return take_contact(member, message.contact());
  if (message.has_ready() && phase_ == Phase::connecting) {
    take_ready(member, message.ready());
    return form_if_complete();
  }
  links_.deliver(AgentId{member.description.id()}, message);
}

void Membership::on_control_closed(const Rpc& call) {
  const auto found = by_call_.find(&call);
  if (found != by_call_.end()) lose(*found->second, kClosed, false);
}

void Membership::on_data_closed(const Rpc& call) {
  if (const auto agent = links_.owner_of_data(call)) lose(*members_[index_of(*agent)], kClosed, false);
}

Membership::Member* Membership::find(const std::string& identity) const {
  for (const Members* group : {&members_, &joining_}) {
    for (const auto& member : *group) {
      if (!identity.empty() && member->registration.identity() == identity) return member.get();
    }
  }
  return nullptr;
}

void Membership::admit(Rpc& call, internal::Register& registration) {
  const std::string identity = registration.identity();
  if (Member* former = find(identity)) lose(*former, kClosed, false);
  if (const absl::Status status = check_newcomer(registration); !status.ok()) {
    awaited_.erase(identity);
    if (starting_ && phase_ == Phase::gathering) fail(status);
    return send_shutdown(call, status, true);
  }
  if (registration.has_crash()) {
    const auto past = pasts_.find(identity);
    observer_->on_crash(registration.crash(), registration.agent().host(),
                        past == pasts_.end() ? epoch_.number() : past->second.epoch);
  }
  const bool expected = is_expected_back(registration);
  if (rejoining_ && !expected && awaited_.contains(identity))
    regroup("an agent is not where the last daemon left it");
  if (registration.has_standing() && !expected) {
    if (phase_ == Phase::gathering && !rejoining_) await(identity, time_to_return());
    return send_restart(call, "its epoch is over");
  }

  const bool joins = phase_ != Phase::gathering || (rejoining_ && !expected);
  Members& group = joins ? joining_ : members_;
  if (!model_) model_ = registration;
  // Clearing them would keep their memory, for each agent.
  google::protobuf::RepeatedPtrField<v1::Function>().Swap(registration.mutable_functions());
  v1::Agent description = registration.agent();
  description.set_id(static_cast<std::int32_t>(members_.size() + (joins ? joining_.size() : 0)));
  description.set_state(joins ? v1::Agent::JOINING : v1::Agent::STARTING);
  group.push_back(std::make_unique<Member>(&call, std::move(registration), std::move(description)));
  by_call_[&call] = group.back().get();
  awaited_.erase(identity);
  if (joins) return changed_.notify();
  if (!starting_) return gather();
  if (std::ssize(members_) == settings_.agents) configure();
}

absl::Status Membership::check_newcomer(const internal::Register& registration) {
  absl::Status status = error_;
  status.Update(check_release(registration));
  if (model_) status.Update(check_agreement(*model_, registration));
  if (!epoch_.provider().empty()) status.Update(choose_provider({&registration}, epoch_.provider()).status());
  const auto found = pasts_.find(registration.identity());
  if (!status.ok() || found == pasts_.end()) return status;
  Past& past = found->second;
  if (!registration.has_crash())
    return past.expelled ? lost("the cluster took this agent for lost, and has gone on without it") : status;
  past.expelled = false;
  if (registration.crash().job() != 0 || ++past.stray_crashes <= kMaxStrayCrashes) return status;
  return lost("this agent keeps crashing (", registration.crash().message(), ")");
}

bool Membership::is_expected_back(const internal::Register& registration) const {
  const internal::Standing& standing = registration.standing();
  return rejoining_ && registration.has_standing() && standing.epoch() == epoch_.number() &&
         standing.id() >= 0 && standing.id() < epoch_.identities_size() &&
         epoch_.identities(standing.id()) == registration.identity();
}

void Membership::await(const std::string& identity, Seconds time) {
  awaited_[identity] = strand_.now() + time;
}

void Membership::gather() {
  alarm_ = strand_.after(kGatherCheck, [this] { gather(); });
  std::erase_if(awaited_, [&](const auto& entry) { return entry.second <= strand_.now(); });
  if (!awaited_.empty()) return;
  if (rejoining_) return rejoin();
  if (!members_.empty()) return configure();
  if (strand_.now() < last_hope_) return;
  fail(lost(losses_.empty() ? "the cluster had to regroup" : losses_.back(),
            ", and no agent is left: see the logs, and ",
            ledger_.journalled() ? "continue with 'tileyard up --resume'" : "start the cluster again"));
}

// An agent that is not expelled may come back.
void Membership::lose(Member& member, const std::string& how, bool expel) {
  const bool fatal = starting_ && member.description.state() != v1::Agent::JOINING;
  const bool in_epoch = member.linked || member.registration.has_standing();
  v1::Agent description = member.description;
  description.set_state(v1::Agent::LOST);
  const std::string identity = member.registration.identity();
  const std::string story = absl::StrCat(name_of(description), " (pid ", description.pid(), ") ",
                                         fatal ? "could not start: " : "was lost: ", how);
  if (fatal) {
    member.description = description;
    v1::Error error = as_error(lost(story, "; see its log, and start the cluster again"));
    // Only an agent whose connection has closed is not expelled.
    error.set_cause(expel ? v1::Error::AGENT_FAILED_TO_START : v1::Error::AGENT_VANISHED);
    error.set_pid(description.pid());
    return fail(as_status(std::move(error)));
  }
  // One that has only lost its connection is not told to exit.
  if (expel) send_shutdown(*member.control, lost(story), true);
  member.control->finish(absl::OkStatus());
  by_call_.erase(member.control);
  for (Members* group : {&members_, &joining_})
    std::erase_if(*group, [&](const auto& other) { return other.get() == &member; });
  pasts_[identity].expelled = expel;
  changed_.notify();
  if (!in_epoch) return settings_.log(story);
  lost_.push_back(std::move(description));
  losses_.push_back(story);
  if (losses_.size() > kLossesShown) losses_.pop_front();
  await(identity, kGraceAfterClosing);
  regroup(story);
}

void Membership::regroup(const std::string& reason) {
  if (!error_.ok()) return;
  settings_.log("recovering: " + reason);
  links_.reset(0, absl::OkStatus());
  if (++breaks_since_open_ > kMaxBreaksInARow)
    return fail(lost(reason, ", and the cluster has tried to recover ", kMaxBreaksInARow, " times in a row"));
  Members staying = std::exchange(joining_, {});
  const auto leaves = [](const auto& member) { return member->description.state() == v1::Agent::DRAINING; };
  const bool others_remain = !staying.empty() || !std::ranges::all_of(members_, leaves);
  for (auto& member : std::exchange(members_, {})) {
    if (leaves(member) && others_remain) {
      dismiss(*member, lost("it was drained"), false);
    } else if (member->linked || member->registration.has_standing()) {
      by_call_.erase(member->control);
      send_restart(*member->control, reason);
      await(member->registration.identity(), time_to_return());
    } else {
      staying.push_back(std::move(member));
    }
  }
  members_ = std::move(staying);
  for (const auto& member : members_) member->description.set_state(v1::Agent::STARTING);
  std::erase_if(pasts_, [&](const auto& past) {
    return !past.second.expelled && past.second.epoch + kEpochsRemembered < epoch_.number();
  });
  phase_ = Phase::gathering;
  rejoining_ = false;
  ++breaks_;
  last_hope_ = strand_.now() + kLastHope;
  silence_alarm_ = {};
  verdict_alarm_ = {};
  broken_links_.drop_pending();
  alarm_ = strand_.after(kGatherCheck, [this] { gather(); });
  observer_->on_break();
  changed_.notify();
}

void Membership::open() {
  phase_ = Phase::open;
  breaks_since_open_ = 0;
  lost_.clear();
  changed_.notify();
}

void Membership::fail(const absl::Status& error) {
  if (!error_.ok()) return;
  settings_.log(absl::StrCat("the cluster has failed: ", error.message()));
  end(error, true);
}

void Membership::stop(const std::string& reason) {
  if (std::exchange(stopping_, true)) return;
  end(lost("the cluster was stopped: ", reason), false);
  settings_.log(std::string(error_.message()));
}

void Membership::end(const absl::Status& error, bool failure) {
  ledger_.seal();
  error_ = error;
  alarm_ = {};
  silence_alarm_ = {};
  verdict_alarm_ = {};
  for (const Members* group : {&members_, &joining_}) {
    for (const auto& member : *group) dismiss(*member, error, failure);
  }
  joining_.clear();
  links_.reset(0, failure ? error : absl::OkStatus());
  changed_.notify();
}

void Membership::dismiss(Member& member, const absl::Status& why, bool failure) {
  Rpc* control = std::exchange(member.control, nullptr);
  if (control == nullptr) return;
  by_call_.erase(control);
  member.registration.clear_identity();
  send_shutdown(*control, why, failure);
}

absl::StatusOr<std::string> Membership::drain(std::int32_t id) {
  if (id < 0 || id >= std::ssize(members_))
    return failure(v1::Error::NOT_FOUND, "there is no agent ", id, ": they go from 0 to ",
                   members_.size() - 1);
  Member& leaver = *members_[id];
  const auto stays = [&](const auto& member) {
    return member.get() != &leaver && member->description.state() != v1::Agent::DRAINING;
  };
  if (std::ranges::none_of(members_, stays) && joining_.empty()) {
    return failure(v1::Error::WRONG_STATE, name_of(leaver.description),
                   " is the last one: let another join first, or stop the cluster");
  }
  leaver.description.set_state(v1::Agent::DRAINING);
  changed_.notify();
  return leaver.registration.identity();
}

std::optional<absl::Status> Membership::drained(const std::string& identity) const {
  const Member* member = find(identity);
  if (member == nullptr) return absl::OkStatus();
  if (member->description.state() == v1::Agent::DRAINING) return std::nullopt;
  return change_error_.ok() ? lost("the agent restarted while it was being drained: try again")
                            : change_error_;
}

bool Membership::wants_change() const {
  return !joining_.empty() || std::ranges::any_of(members_, [](const auto& member) {
    return member->description.state() == v1::Agent::DRAINING;
  });
}

void Membership::refuse_change(const absl::Status& why) {
  change_error_ = why;
  for (const auto& member : std::exchange(joining_, {})) dismiss(*member, why, true);
  for (const auto& member : members_) member->description.set_state(v1::Agent::READY);
  changed_.notify();
}

v1::Cluster::State Membership::state() const {
  if (!error_.ok()) return stopping_ ? v1::Cluster::STOPPING : v1::Cluster::FAILED;
  if (starting_) return v1::Cluster::STARTING;
  return ready() ? v1::Cluster::READY : v1::Cluster::RECOVERING;
}

absl::Status Membership::check_takes_work() const {
  if (state() != v1::Cluster::STARTING) return error_;
  return lost("the cluster is still starting, with ", members_.size(), " of ", settings_.agents,
              " agents: try again when it is ready");
}

void Membership::describe(v1::Cluster& cluster) const {
  cluster.set_state(state());
  if (!error_.ok()) *cluster.mutable_error() = as_error(error_);
  std::set<std::string> warnings;
  for (const Members* group : {&members_, &joining_}) {
    for (const auto& member : *group) {
      *cluster.add_agents() = member->description;
      warnings.insert(member->registration.warnings().begin(), member->registration.warnings().end());
    }
  }
  for (const v1::Agent& agent : lost_) *cluster.add_agents() = agent;
  cluster.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  for (const std::string& loss : losses_) cluster.add_warnings(loss);
}

}  // namespace tileyard
