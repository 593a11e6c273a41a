#include "daemon/memory/admission.h"

#include <numeric>
#include <ranges>

#include <algorithm>

#include "core/byte_count.h"
#include "core/plan/tuning.h"
#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

bool fits(const BytesByAgent& need, const BytesByAgent& room) {
  return std::ranges::equal(need, room, [](Index n, Index r) { return n <= std::max<Index>(r, 0); });
}

void subtract(BytesByAgent& from, const BytesByAgent& bytes) {
  std::ranges::transform(from, bytes, from.begin(), std::minus());
}

}  // namespace

Admission::Claim::Claim(Admission& admission, Request request, Wake on_decided)
    : admission_(admission),
      request_(std::move(request)),
      on_decided_(std::move(on_decided)),
      key_(request_.since - request_.priority * kAgePerPriority, ++admission.claims_made_) {
  request_.slack.resize(admission.agents());
  admission_.waiting_.emplace(key_, this);
  admission_.reconsider_();
}

Admission::Claim::~Claim() {
  admission_.waiting_.erase(key_);
  admission_.granted_.erase(grant_);
  if (request_.open_ended) admission_.held_open_changed_.notify();
  if (admission_.quiet()) admission_.quieted_.notify();
  if (!admission_.waiting_.empty()) admission_.reconsider_();
}

Admission::Amounts Admission::Claim::need() const {
  Amounts need = admission_.in_one_row(request_.need);
  if (request_.arrays != nullptr) add_to(need, admission_.in_one_row(request_.arrays->demand()));
  return need;
}

// It decides at the end of a turn, when all the claims and releases of that turn are known.
Admission::Admission(Strand& strand, std::function<BytesByAgent()> lasting)
    : lasting_(std::move(lasting)), reconsider_(strand, [this, &strand] {
        if (strand.settled()) {
          decide();
        } else {
          reconsider_();
        }
      }) {}

void Admission::set_budgets(const BytesByAgent& memory, BytesByAgent disk) {
  add_to(disk, memory);
  budgets_ = memory;
  budgets_.insert(budgets_.end(), disk.begin(), disk.end());
  used_.assign(budgets_.size(), 0);
  ++epoch_;
}

Admission::Amounts Admission::in_one_row(const Demand& demand) const {
  Amounts amounts(budgets_.size(), 0);
  std::ranges::copy(demand.memory, amounts.begin());
  std::ranges::copy(demand.total, amounts.begin() + agents());
  return amounts;
}

Handle Admission::charge(Amounts bytes) {
  add_used(bytes, 1);
  return Handle([this, epoch = epoch_, bytes = std::move(bytes)] {
    if (epoch == epoch_) add_used(bytes, -1);
  });
}

Handle Admission::note_work() {
  ++work_;
  return Handle([this] {
    --work_;
    if (quiet()) quieted_.notify();
    if (!waiting_.empty()) reconsider_();
  });
}

Handle Admission::pause() {
  ++pauses_;
  return Handle([this] {
    --pauses_;
    reconsider_();
  });
}

void Admission::add_used(const Amounts& bytes, Index sign) {
  for (std::size_t agent = 0; agent < bytes.size(); ++agent) used_[agent] += sign * bytes[agent];
  if (sign < 0 && !waiting_.empty()) reconsider_();
}

Admission::Amounts Admission::left_by(const Amounts& taken) const {
  Amounts left = budgets_;
  subtract(left, taken);
  return left;
}

bool Admission::has_memory_for(const BytesByAgent& bytes) const {
  BytesByAgent left(budgets_.begin(), budgets_.begin() + agents());
  subtract(left, used());
  return fits(bytes, left);
}

BytesByAgent Admission::held_open() const {
  BytesByAgent held(agents(), 0);
  for (const auto& [number, claim] : granted_) {
    if (claim->request_.open_ended) add_to(held, claim->memory_);
  }
  return held;
}

void Admission::decide() {
  if (paused()) return;
  Amounts room = left_by(used_);
  Amounts lasting;  // worked out only if something does not fit
  Claim* blocked = nullptr;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    Claim& claim = *(next++)->second;
    if (fits(claim.need(), room)) {
      grant(claim, room);
      continue;
    }
    if (lasting.empty()) lasting = in_one_row({.total = lasting_()});
    if (!fits(claim.need(), left_by(lasting))) {
      refuse(claim, lasting);
      continue;
    }
    if (blocked != nullptr) continue;
    blocked = &claim;
    std::ranges::transform(room, room_beside(claim, lasting), room.begin(),
                           [](Index now, Index later) { return std::min(now, later); });
  }
  if (blocked == nullptr || !quiet()) return;
  // Only queued work holds what it lacks. Running some of that out of turn may free it.
  room = left_by(used_);
  const auto small =
      std::ranges::find_if(waiting_, [&](const auto& w) { return fits(w.second->need(), room); });
  if (small != waiting_.end()) return grant(*small->second, room);
  refuse(*blocked, used_);
}

// What others may take, and still leave `blocked` its need once the work that it waits for has ended.
Admission::Amounts Admission::room_beside(Claim& blocked, const Amounts& lasting) {
  if (!blocked.blocked_after_) blocked.blocked_after_ = grants_made_;
  Amounts room = left_by(lasting);
  subtract(room, blocked.need());
  for (auto passer = granted_.upper_bound(*blocked.blocked_after_); passer != granted_.end(); ++passer) {
    subtract(room, passer->second->granted_);
  }
  return room;
}

void Admission::grant(Claim& claim, Amounts& room) {
  BytesByAgent slack = claim.request_.slack;
  claim.memory_ = claim.need();
  claim.memory_.resize(agents());
  if (ClaimedArrays* arrays = claim.request_.arrays) {
    subtract(room, in_one_row(arrays->demand()));
    arrays->take();
  }
  claim.granted_ = in_one_row(claim.request_.need);
  for (Index agent = 0, total = agents(); agent < agents(); ++agent, ++total) {
    const Index spare = std::min(room[agent] - claim.granted_[agent], room[total] - claim.granted_[total]);
    slack[agent] = std::min(slack[agent], kTuning.most_copy_slack(spare));
  }
  add_to(claim.granted_, in_one_row({slack, slack}));
  subtract(room, claim.granted_);
  add_to(claim.memory_, slack);
  if (claim.request_.open_ended) held_open_changed_.notify();
  claim.charge_ = charge(claim.granted_);
  waiting_.erase(claim.key_);
  claim.grant_ = ++grants_made_;
  granted_.emplace(claim.grant_, &claim);
  claim.decision_ = std::move(slack);
  claim.on_decided_();
}

void Admission::refuse(Claim& claim, const Amounts& taken) {
  waiting_.erase(claim.key_);
  claim.decision_ = shortage(claim, taken);
  claim.on_decided_();
}

// It is about the total if that is short, and otherwise about the memory.
absl::Status Admission::shortage(const Claim& claim, const Amounts& taken) const {
  const Amounts need = claim.need(), left = left_by(taken);
  const auto worst_from = [&](Index first) {
    return std::ranges::max(std::views::iota(first, first + agents()), {},
                            [&](Index place) { return need[place] - std::max<Index>(left[place], 0); });
  };
  const Index worst_total = worst_from(agents());
  const bool in_memory = need[worst_total] <= std::max<Index>(left[worst_total], 0);
  const Index first = in_memory ? 0 : agents(), worst = worst_from(first), agent = worst - first;
  const auto size = [](auto bytes) { return format_bytes(std::max(static_cast<double>(bytes), 0.0)); };
  const auto sum = [&](const Amounts& amounts) {
    return size(std::reduce(amounts.begin() + first, amounts.begin() + first + agents(), 0.0));
  };
  const std::string in_all = agents() == 1 ? ""
                                           : absl::StrCat(" (in all, ", sum(need), ", with ", sum(left),
                                                          " free of the cluster's ", sum(budgets_), ")");
  const std::string& why = claim.request_.why_in_memory;
  const std::string parts = in_memory ? " of memory"
                                      : absl::StrCat(", which is ", size(budgets_[agent]), " of memory and ",
                                                     size(budgets_[worst] - budgets_[agent]), " of disk");
  const char* remedy =
      !in_memory && need[worst] <= budgets_[worst] ? "remove any arrays that it does not need, or " : "";
  return failure(
      v1::Error::OUT_OF_MEMORY, claim.request_.subject, " needs ", size(need[worst]), " on agent ", agent,
      ", which has ", size(left[worst]), " free of its ", size(budgets_[worst]), parts, in_all,
      in_memory && !why.empty() ? absl::StrCat(", and ", why)
                                : absl::StrCat(": ", remedy, "start the cluster with more --memory",
                                               in_memory ? "" : ", --disk", " or --agents"));
}

}  // namespace tileyard
