#include "daemon/membership/membership.h"

#include <algorithm>

#include "daemon/calls/failure.h"
#include "daemon/membership/broken_links.h"

namespace tileyard {
namespace {

constexpr Seconds kGatherCheck{0.05};
// An agent whose connection has closed is dead, unless it has crashed and is restarting. It then has a head
// start on the others, and one that comes later still can join.
constexpr Seconds kGraceAfterClosing{0.5};
constexpr Seconds kWaitForAnyAgent{5};
// A process that is starting may be slower than the patience allows one at work.
constexpr Seconds kLeastTimeToReturn{5};
// A peer that has died shows as a closed connection within this time.
constexpr Seconds kWaitForCause{0.5};
// Agents that are greeting each other give up within about this time of each other.
constexpr Seconds kWaitForReports{3};
constexpr int kMaxRecoveriesInARow = 32;
constexpr const char* kClosed = "its connection closed, as when it crashes or is killed";

}  // namespace

Membership::Membership(Strand& strand, const Settings& settings, AgentLinks& links, JournalWriter& journal,
                       ClusterRecord& record)
    : strand_(strand),
      settings_(settings),
      links_(links),
      journal_(journal),
      epoch_(journal, record),
      awaited_(strand),
      routes_(settings, roster_),
      handshake_(strand, settings, links, roster_, routes_),
      watchdog_(
          strand, roster_, [this](Member& member, const std::string& how) { lose(member, how, true); },
          [this] { judge_links(); }) {}

Seconds Membership::time_to_return() const { return std::max(settings_.patience, kLeastTimeToReturn); }

void Membership::begin(Observer& observer, const stored::Epoch* earlier) {
  observer_ = &observer;
  if (earlier == nullptr || earlier->identities().empty() || settings_.start != Settings::Start::restart) {
    epoch_.count_from(earlier == nullptr ? 0 : earlier->number());
    alarm_ = strand_.after(settings_.startup_timeout, [this] { give_up_waiting(); });
    return;
  }
  readiness_.note_started();
  rejoining_ = true;
  if (const absl::Status status = epoch_.take_over(*earlier); !status.ok()) return fail(status);
  for (const std::string& identity : earlier->identities()) awaited_.add(identity, time_to_return());
  history_.add_story("the daemon was restarted");
  gather();
}

void Membership::on_control(Rpc& call, internal::AgentMessage& message) {
  Member* member = roster_.find(call);
  if (member == nullptr) {
    if (!message.has_registration()) return call.finish(bad_input("an agent must register first"));
    return admit(call, *message.mutable_registration());
  }
  member->last_heard = strand_.now();
  if (message.has_heartbeat()) member->take_heartbeat(message.heartbeat(), links_);
  if (message.has_fault()) return take_fault(*member, message.fault());
  // A job must not fail for a peer that is about to be lost.
  if (!member->linked || watchdog_.has_reports()) return;
  if (message.has_contact()) {
    if (!handshake_.take_contact(*member, message.contact()))
      try_another_route("not all agents have the same");
    return;
  }
  if (message.has_ready() && phase_ == Phase::connecting) {
    member->take_ready(message.ready());
    return form_if_complete();
  }
  links_.deliver(member->id(), message);
}

void Membership::on_control_closed(const Rpc& call) {
  if (Member* member = roster_.find(call)) lose(*member, kClosed, false);
}

absl::Status Membership::on_data_opened(AgentId agent, Rpc& call) {
  if (!error().ok()) return error();
  absl::Status status = handshake_.take_data_stream(agent, call);
  if (status.ok()) form_if_complete();
  return status;
}

void Membership::on_data_closed(const Rpc& call) {
  if (const auto agent = links_.owner_of_data(call))
    lose(*roster_.members()[index_of(*agent)], kClosed, false);
}

void Membership::admit(Rpc& call, internal::Register& registration) {
  const std::string identity = registration.identity();
  if (Member* former = roster_.find(identity)) lose(*former, kClosed, false);
  absl::Status status = error();
  if (status.ok()) status = epoch_.check(registration);
  if (status.ok()) status = routes_.check(registration);
  if (status.ok()) status = history_.readmit(registration);
  if (!status.ok()) {
    awaited_.remove(identity);
    if (readiness_.starting() && phase_ == Phase::gathering) fail(status);
    return send_shutdown(call, status, true);
  }
  if (registration.has_crash()) {
    observer_->on_crash(registration.crash(), registration.agent().host(),
                        history_.last_epoch(identity).value_or(epoch_.get().number()));
  }
  const bool expected = rejoining_ && epoch_.has(registration);
  if (rejoining_ && !expected && awaited_.has(identity))
    regroup("an agent is not where the last daemon left it");
  if (registration.has_standing() && !expected) {
    if (phase_ == Phase::gathering && !rejoining_) awaited_.add(identity, time_to_return());
    return send_restart(call, "its epoch is over");
  }

  const bool joins = phase_ != Phase::gathering || (rejoining_ && !expected);
  epoch_.note_admitted(registration);
  roster_.add(call, std::move(registration), joins);
  awaited_.note_return(identity);
  if (joins) return changed_.notify();
  if (!readiness_.starting()) return gather();
  if (roster_.size() >= settings_.agents) configure();
}

void Membership::gather() {
  alarm_ = strand_.after(kGatherCheck, [this] { gather(); });
  if (awaited_.any_in_time()) return;
  if (rejoining_) return rejoin();
  if (roster_.size() > 0) return configure();
  if (awaited_.waits_for_anyone()) return;
  fail(cluster_lost_error(
      history_.last_story(), ", and no agent is left: see the logs, and ",
      journal_.enabled() ? "continue with 'tileyard up --resume'" : "start the cluster again"));
}

void Membership::configure() {
  if (readiness_.starting()) {
    if (const absl::Status status = epoch_.choose_code(); !status.ok()) return fail(status);
    settings_.log("all agents have registered");
  }
  roster_.assign_ids();
  epoch_.begin_next(roster_);
  handshake_.begin(epoch_.get(), journal_.enabled());
  begin_connecting();
}

void Membership::rejoin() {
  if (roster_.size() < epoch_.get().identities_size())
    return regroup("not all agents have come back to the restarted daemon");
  roster_.keep_ids();
  Standings standings;
  for (const auto& member : roster_.members()) standings.push_back(&member->registration.standing());
  if (!observer_->can_go_on(standings)) return regroup("the last daemon went away in the middle of a change");
  handshake_.rejoin(epoch_.get());
  begin_connecting();
  observer_->on_rejoin(standings);
}

void Membership::begin_connecting() {
  phase_ = Phase::connecting;
  for (const auto& member : roster_.members()) history_.note_epoch(member->identity(), epoch_.get().number());
  // The first epoch has only the alarm that `begin` has set.
  if (readiness_.starting()) return;
  alarm_ = strand_.after(settings_.startup_timeout, [this] { give_up_waiting(); });
  watchdog_.allow_silence(time_to_return());
}

void Membership::form_if_complete() {
  if (phase_ != Phase::connecting || !handshake_.complete()) return;
  handshake_.finish();
  phase_ = Phase::formed;
  readiness_.note_started();
  alarm_ = {};
  changed_.notify();
  watchdog_.allow_silence(settings_.patience);
  observer_->on_formed(std::exchange(rejoining_, false));
}

void Membership::open() {
  readiness_.open();
  history_.clear_lost();
  changed_.notify();
}

void Membership::give_up_waiting() {
  const std::string within = absl::StrCat(" within ", settings_.startup_timeout.count(), " s");
  if (const auto [member, how] = handshake_.laggard(); member != nullptr)
    return lose(*member, how + within, true);
  fail(cluster_lost_error("only ", roster_.size(), " of ", settings_.agents, " agents registered", within,
                          ": see the agents' logs, or allow more time with --startup-timeout"));
}

void Membership::take_fault(Member& member, const internal::Fault& fault) {
  if (!member.linked || !fault.has_peer() || fault.peer() < 0 || fault.peer() >= roster_.size())
    return lose(member, fault.message(), true);
  Member& peer = *roster_.members()[fault.peer()];
  std::string story = absl::StrCat(agent_name(member.description), " cannot reach ",
                                   agent_name(peer.description), " (", fault.message(), ")");
  if (readiness_.starting() && !can_try_another_route()) return lose(peer, story, true);
  watchdog_.report_broken_link(member, peer, std::move(story),
                               phase_ == Phase::connecting ? kWaitForReports : kWaitForCause);
}

bool Membership::can_try_another_route() const {
  return phase_ == Phase::connecting && !rejoining_ && handshake_.has_all_contacts() && routes_.has_another();
}

// A cluster that is starting has nothing to recover, and waits for all its agents again.
void Membership::try_another_route(const std::string& reason) {
  const std::string why = "the agents try another route: " + reason;
  if (!readiness_.starting()) return regroup(why);
  settings_.log(why);
  links_.reset(0, absl::OkStatus());
  roster_.regroup(why);
  phase_ = Phase::gathering;
  watchdog_.stop();
  alarm_ = strand_.after(settings_.startup_timeout, [this] { give_up_waiting(); });
}

void Membership::judge_links() {
  if (can_try_another_route()) {
    const std::string story = watchdog_.first_story();
    routes_.give_up(story);
    return try_another_route(story);
  }
  const BrokenLinks::Verdict verdict = watchdog_.judge(phase_ == Phase::connecting && !rejoining_);
  if (Member* culprit = roster_.find(verdict.culprit.value_or("")))
    return lose(*culprit, verdict.story, true);
  regroup(verdict.story);
}

// An agent that is not expelled may come back.
void Membership::lose(Member& member, const std::string& how, bool expel) {
  const bool fatal = readiness_.starting() && member.description.state() != v1::Agent::JOINING;
  const bool in_epoch = member.in_epoch();
  v1::Agent description = member.description;
  description.set_state(v1::Agent::LOST);
  const std::string identity = member.identity();
  const std::string story = absl::StrCat(agent_name(description), " (pid ", description.pid(), ") ",
                                         fatal ? "could not start: " : "was lost: ", how);
  if (fatal) {
    member.description = description;
    v1::Error error = as_error(cluster_lost_error(story, "; see its log, and start the cluster again"));
    // Only an agent whose connection has closed is not expelled.
    error.set_cause(expel ? v1::Error::AGENT_FAILED_TO_START : v1::Error::AGENT_VANISHED);
    error.set_pid(description.pid());
    return fail(as_status(std::move(error)));
  }
  // One that has only lost its connection is not told to exit.
  if (expel) send_shutdown(*member.control, cluster_lost_error(story), true);
  roster_.remove(member);
  history_.note_gone(identity, expel);
  changed_.notify();
  if (!in_epoch) return settings_.log(story);
  history_.add_lost(std::move(description));
  history_.add_story(story);
  awaited_.add(identity, kGraceAfterClosing);
  regroup(story);
}

void Membership::regroup(const std::string& reason) {
  if (!error().ok()) return;
  settings_.log("recovering: " + reason);
  links_.reset(0, absl::OkStatus());
  if (readiness_.ended_in_a_row() >= kMaxRecoveriesInARow) {
    return fail(cluster_lost_error(reason, ", and the cluster has tried to recover ", kMaxRecoveriesInARow,
                                   " times in a row"));
  }
  for (const std::string& identity : roster_.regroup(reason)) awaited_.add(identity, time_to_return());
  awaited_.wait_for_anyone(kWaitForAnyAgent);
  history_.forget_old(epoch_.get().number());
  phase_ = Phase::gathering;
  rejoining_ = false;
  readiness_.end_epoch();
  watchdog_.stop();
  alarm_ = strand_.after(kGatherCheck, [this] { gather(); });
  observer_->on_epoch_ended();
  changed_.notify();
}

void Membership::fail(const absl::Status& cause) {
  if (!error().ok()) return;
  settings_.log(absl::StrCat("the cluster has failed: ", cause.message()));
  journal_.seal();
  readiness_.fail(cause);
  dismiss_all(true);
}

void Membership::stop(const std::string& reason) {
  if (state() == v1::Cluster::STOPPING) return;
  journal_.seal();
  readiness_.stop(cluster_lost_error("the cluster was stopped: ", reason));
  dismiss_all(false);
  settings_.log(std::string(error().message()));
}

void Membership::dismiss_all(bool failure) {
  alarm_ = {};
  watchdog_.stop();
  roster_.dismiss_all(error(), failure);
  links_.reset(0, failure ? error() : absl::OkStatus());
  changed_.notify();
}

absl::StatusOr<std::string> Membership::drain(std::int32_t id) {
  auto identity = roster_.drain(id);
  if (identity.ok()) changed_.notify();
  return identity;
}

void Membership::refuse_change(const absl::Status& why) {
  roster_.refuse_change(why);
  changed_.notify();
}

absl::Status Membership::check_takes_work() const {
  if (state() != v1::Cluster::STARTING) return error();
  return cluster_lost_error("the cluster is still starting, with ", roster_.size(), " of ", settings_.agents,
                            " agents: try again when it is ready");
}

void Membership::describe(v1::Cluster& cluster) const {
  cluster.set_state(state());
  if (!error().ok()) *cluster.mutable_error() = as_error(error());
  roster_.describe(cluster);
  routes_.describe(cluster);
  history_.describe(cluster);
}

}  // namespace tileyard
