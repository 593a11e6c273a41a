#include "daemon/memory/admission.h"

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
  request_.slack.resize(request_.need.size());
  admission_.waiting_.emplace(key_, this);
  admission_.reconsider_();
}

Admission::Claim::~Claim() {
  admission_.waiting_.erase(key_);
  admission_.granted_.erase(grant_);
  if (admission_.quiet()) admission_.quieted_.notify();
  if (!admission_.waiting_.empty()) admission_.reconsider_();
}

BytesByAgent Admission::Claim::need() const {
  BytesByAgent need = request_.need;
  if (request_.arrays != nullptr) add_to(need, request_.arrays->absent());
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

void Admission::set_budgets(BytesByAgent budgets) {
  budgets_ = std::move(budgets);
  used_.assign(budgets_.size(), 0);
  ++epoch_;
}

Handle Admission::charge(BytesByAgent bytes) {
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

void Admission::add_used(const BytesByAgent& bytes, Index sign) {
  for (std::size_t agent = 0; agent < bytes.size(); ++agent) used_[agent] += sign * bytes[agent];
  if (sign < 0 && !waiting_.empty()) reconsider_();
}

BytesByAgent Admission::left_by(const BytesByAgent& taken) const {
  BytesByAgent left = budgets_;
  subtract(left, taken);
  return left;
}

bool Admission::has_room_for(const BytesByAgent& bytes) const { return fits(bytes, left_by(used_)); }

void Admission::decide() {
  if (paused()) return;
  BytesByAgent room = left_by(used_);
  BytesByAgent lasting;  // worked out only if something does not fit
  BytesByAgent room_at_best;
  Claim* blocked = nullptr;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    Claim& claim = *(next++)->second;
    if (fits(claim.need(), room)) {
      grant(claim, room);
      continue;
    }
    if (lasting.empty()) {
      lasting = lasting_();
      room_at_best = left_by(lasting);
    }
    const bool will_fit = fits(claim.need(), room_at_best);
    if ((!will_fit && refuse_if_hopeless(claim, lasting)) || blocked != nullptr) continue;
    blocked = &claim;
    if (!will_fit) make_room(claim, room_at_best);
    std::ranges::transform(room, room_beside(claim, lasting), room.begin(),
                           [](Index now, Index later) { return std::min(now, later); });
  }
  if (blocked == nullptr || !quiet()) return;
  // Only queued work holds what it lacks. Running some of that out of turn may free it.
  room = left_by(used_);
  const auto small =
      std::ranges::find_if(waiting_, [&](const auto& w) { return fits(w.second->need(), room); });
  if (small != waiting_.end()) return grant(*small->second, room);
  make_room(*blocked, room);
  if (quiet()) refuse(*blocked, used_);
}

// For a claim that does not fit beside the lasting arrays.
bool Admission::refuse_if_hopeless(Claim& claim, const BytesByAgent& lasting) {
  const ClaimedArrays* arrays = claim.request_.arrays;
  const BytesByAgent fixed = arrays != nullptr && arrays->obstacle().ok() ? arrays->present() : lasting;
  if (fits(claim.need(), left_by(fixed))) return false;
  refuse(claim, fixed);
  return true;
}

void Admission::make_room(const Claim& claim, const BytesByAgent& room) {
  ClaimedArrays* arrays = claim.request_.arrays;
  if (arrays == nullptr || !arrays->obstacle().ok()) return;
  BytesByAgent lack = claim.need();
  subtract(lack, room);
  arrays->make_room(lack);
}

// What others may take, and still leave `blocked` its need once the work that it waits for has ended.
BytesByAgent Admission::room_beside(Claim& blocked, const BytesByAgent& lasting) {
  if (!blocked.blocked_after_) blocked.blocked_after_ = grants_made_;
  BytesByAgent room = left_by(lasting);
  subtract(room, blocked.need());
  for (auto passer = granted_.upper_bound(*blocked.blocked_after_); passer != granted_.end(); ++passer) {
    subtract(room, passer->second->granted_);
  }
  return room;
}

void Admission::grant(Claim& claim, BytesByAgent& room) {
  BytesByAgent slack = claim.request_.slack;
  if (ClaimedArrays* arrays = claim.request_.arrays) {
    subtract(room, arrays->absent());
    arrays->bring_into_memory();
  }
  claim.granted_ = claim.request_.need;
  for (std::size_t agent = 0; agent < room.size(); ++agent) {
    slack[agent] = std::min(slack[agent], kTuning.most_copy_slack(room[agent] - claim.granted_[agent]));
    claim.granted_[agent] += slack[agent];
  }
  subtract(room, claim.granted_);
  claim.charge_ = charge(claim.granted_);
  waiting_.erase(claim.key_);
  claim.grant_ = ++grants_made_;
  granted_.emplace(claim.grant_, &claim);
  claim.decision_ = std::move(slack);
  claim.on_decided_();
}

void Admission::refuse(Claim& claim, const BytesByAgent& taken) {
  waiting_.erase(claim.key_);
  claim.decision_ = shortage(claim, taken);
  claim.on_decided_();
}

absl::Status Admission::shortage(const Claim& claim, const BytesByAgent& taken) const {
  const Request& request = claim.request_;
  const BytesByAgent need = claim.need();
  const absl::Status obstacle = request.arrays != nullptr ? request.arrays->obstacle() : absl::OkStatus();
  const BytesByAgent left = left_by(taken);
  std::size_t worst = 0;
  double need_in_all = 0;
  double budget_in_all = 0;
  for (std::size_t agent = 0; agent < left.size(); ++agent) {
    if (need[agent] - left[agent] > need[worst] - left[worst]) worst = agent;
    need_in_all += static_cast<double>(need[agent]);
    budget_in_all += static_cast<double>(budgets_[agent]);
  }
  const auto size = [](Index bytes) { return format_bytes(static_cast<double>(std::max<Index>(bytes, 0))); };
  const std::string in_all = left.size() == 1
                                 ? ""
                                 : absl::StrCat(" (", format_bytes(need_in_all), " of the cluster's ",
                                                format_bytes(budget_in_all), " in all)");
  return failure(v1::Error::OUT_OF_MEMORY, request.subject, " needs ", size(need[worst]), " on agent ", worst,
                 in_all, ", which has ", size(left[worst]), " free of its ", size(budgets_[worst]), ": ",
                 need[worst] <= budgets_[worst] ? "remove some arrays, or " : "",
                 "start the cluster with more --memory or --agents",
                 obstacle.message().empty() ? "" : absl::StrCat("; ", obstacle.message()));
}

}  // namespace tileyard
