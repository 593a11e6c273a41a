#include "agent/team/collectives/team_state.h"

#include <cstring>

namespace tileyard::collectives {
namespace {

constexpr std::size_t kMostUnderWay = 1 << 16;

Steps algorithm(Stage& stage, const Call& call) {
  switch (call.intent.kind) {
    case TY_BROADCAST:
      return broadcast(stage, call);
    case TY_SCATTER:
    case TY_SCATTER_V:
      return scatter(stage, call);
    case TY_GATHER:
    case TY_GATHER_V:
      return gather(stage, call);
    case TY_ALLGATHER:
    case TY_ALLGATHER_V:
    case kSplit:
      return allgather(stage, call);
    case TY_EXCHANGE:
    case TY_EXCHANGE_V:
      return (call.intent.flags & Intent::kInPlace) != 0 ? exchange_in_place(stage, call)
                                                         : exchange(stage, call);
    case TY_EXCHANGE_MERGE:
      return exchange_merge(stage, call);
    case TY_PERMUTE:
      return permute(stage, call);
    case TY_VECTOR_COPY:
      return vector_copy(stage, call);
    case TY_REDUCE:
      return reduce(stage, call);
    case TY_ALLREDUCE:
      return allreduce(stage, call);
    case TY_PREFIX_REDUCE:
    case TY_EXCLUSIVE_PREFIX_REDUCE:
      return prefix_reduce(stage, call);
    default:
      return barrier(stage);
  }
}

Steps synchronised(Stage& stage, const Call& call) {
  if ((call.intent.flags & Intent::kEntryAll) != 0) co_await barrier(stage);
  co_await algorithm(stage, call);
  if ((call.intent.flags & Intent::kExitAll) != 0) co_await barrier(stage);
}

}  // namespace

void TeamState::join(std::vector<int> agents, int own_rank, std::string name) {
  name_ = std::move(name);
  std::vector<int> hosts;
  hosts.reserve(agents.size());
  for (const int agent : agents) hosts.push_back(port_.hosts[agent]);
  const auto link = [this](int member) -> Link& {
    const int agent = members[member];
    if (port_.hosts[agent] == port_.hosts[port_.rank]) return channel_to(agent).ring;
    return channel_to(agent).messages;
  };
  const auto refuse = [this](const Error& error) {
    fail(concat(name_of_kind(queue_.front().call.intent.kind), " on member ", rank, " of ", name_, ": ",
                error.what()));
  };
  rank = own_rank;
  size = static_cast<int>(agents.size());
  stage_.emplace(Stage{Roster(std::move(agents), hosts, rank),
                       Traffic(rank, size, {link, [this](const std::string& how) { disagree(how); }}),
                       refuse});
  members = stage_->roster.agents().data();
}

std::optional<std::uint64_t> TeamState::start(const ty_collective& call, ty_completion* completion,
                                              bool splits) {
  if (stopped_) return std::nullopt;
  try {
    if (closed_) throw invalid_input("the member has returned, or has dissolved the team");
    if (queue_.size() == kMostUnderWay)
      throw invalid_input(kMostUnderWay, " collectives are under way already: wait for some of them first");
    queue_.emplace_back(call, rank, size);
  } catch (const Error& error) {
    fail(concat(name_of_kind(splits ? kSplit : call.kind), " on member ", rank, " of ", name_, ": ",
                error.what()));
    return std::nullopt;
  }
  queue_.back().call.blocking = completion == nullptr;
  Intent& intent = queue_.back().call.intent;
  if (splits) intent.kind = kSplit;
  intent.position = static_cast<std::uint32_t>(started_++);
  last_ = intent;
  history_ = mix(history_, intent);
  if (predecessor_) compare_histories();
  if (queue_.size() == 1 && !stopped_) {
    begin();
    retire();
  }
  if (stopped_ || stage_->traffic.stopped()) {
    abandon();
    return std::nullopt;
  }
  if (finished_ < started_) queue_.back().completion = completion;
  return started_;
}

void TeamState::begin() {
  Operation& operation = queue_.front();
  stage_->traffic.begin(operation.call);
  const bool plain = (operation.call.intent.flags & (Intent::kEntryAll | Intent::kExitAll)) == 0;
  operation.steps = plain ? algorithm(*stage_, operation.call) : synchronised(*stage_, operation.call);
}

void TeamState::retire() {
  while (!stopped_ && !stage_->traffic.stopped() && queue_.front().steps.done()) {
    if (queue_.front().completion != nullptr) port_.complete(queue_.front().completion);
    queue_.pop_front();
    ++finished_;
    if (queue_.empty()) return;
    begin();
  }
}

bool TeamState::advance() {
  if (queue_.empty() || stopped_ || !stage_->traffic.advance()) return false;
  retire();
  return true;
}

void TeamState::receive(int agent, const MessageHead& head, Bytes body) {
  if (head.kind == MessageHead::Kind::closing) {
    predecessor_ = {head.envelope.intent, head.history,
                    static_cast<std::uint64_t>(head.envelope.message_bytes)};
    return compare_histories();
  }
  if (head.kind != MessageHead::Kind::ring)
    return channel_to(agent).messages.arrive(head, body, [this] { advance(); });
  ty_pointer ring{};
  if (body.size() != sizeof ring) return;
  std::memcpy(&ring, body.data(), sizeof ring);
  if (ring.owner == port_.first_owner + agent) channel_to(agent).ring.attach(ring);
}

// Some disagreements leave nobody waiting, such as two roots of one broadcast. They come out here.
void TeamState::close() {
  if (!stage_ || stopped_ || std::exchange(closed_, true)) return;
  if (busy())
    return fail(
        concat("member ", port_.rank, " returned during ", waiting_for(), ": wait for its future first"));
  if (size == 1) return;
  const MessageHead head{id_, MessageHead::Kind::closing, 0, {last_, static_cast<Index>(started_)}, history_};
  port_.send(members[stage_->roster.after(1)], head.bytes(), {});
  if (predecessor_) compare_histories();
}

void TeamState::compare_histories() {
  if (!stage_ || stopped_) return;
  const Closing& theirs = *predecessor_;
  const int other = stage_->roster.after(-1);
  const auto ended = [&](int quitter, std::uint64_t count, int stayer, const Intent& intent) {
    disagree(concat("member ", quitter, " has returned or left the team after ", count,
                    " collectives, but member ", stayer, " calls ", describe(intent), " as number ",
                    intent.position + 1));
  };
  if (started_ > theirs.started) return ended(other, theirs.started, rank, last_);
  if (started_ < theirs.started) return closed_ ? ended(rank, started_, other, theirs.last) : void();
  if (last_ != theirs.last) return disagree(disagreement(rank, last_, other, theirs.last));
  if (history_ != theirs.history) {
    disagree(concat("members ", other, " and ", rank, " gave different arguments to one of their first ",
                    started_, " collectives"));
  }
}

bool TeamState::drained() {
  return std::ranges::all_of(channels_, [](auto& entry) { return entry.second.ring.drained(); });
}

void TeamState::dissolve() {
  for (auto& [agent, channel] : channels_) channel.ring.free();
  channels_.clear();
  stage_->spare = std::vector<std::byte>();
}

void TeamState::abandon() {
  stopped_ = true;
  for (auto& [agent, channel] : channels_) channel.messages.withdraw_loans();
  for (const Operation& operation : std::exchange(queue_, {}))
    if (operation.completion != nullptr) port_.complete(operation.completion);
}

std::string TeamState::waiting_for() const {
  if (queue_.empty()) return "";
  const Intent& intent = queue_.front().call.intent;
  return concat(describe(intent), ", collective number ", intent.position + 1, " of ", name_);
}

void TeamState::disagree(const std::string& how) {
  fail(concat("the members of ", name_, " disagree: ", how,
              "; all must call the same collectives in the same order"));
}

void TeamState::fail(const std::string& message) {
  stopped_ = true;
  stage_->traffic.stop();
  port_.fail(Reason::invalid_input, message);
}

}  // namespace tileyard::collectives
