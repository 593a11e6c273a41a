#include "daemon/membership/roster.h"

#include <algorithm>
#include <set>

#include "daemon/calls/failure.h"

namespace tileyard {

Member* Roster::find(const std::string& identity) const {
  for (const Members* group : {&members_, &joining_}) {
    for (const auto& member : *group) {
      if (!identity.empty() && member->identity() == identity) return member.get();
    }
  }
  return nullptr;
}

Member* Roster::find(const Rpc& control) const {
  const auto found = by_call_.find(&control);
  return found == by_call_.end() ? nullptr : found->second;
}

void Roster::add(Rpc& control, internal::Register registration, bool joining) {
  // The epoch has the one list of functions. Clearing this copy would not free its memory.
  google::protobuf::RepeatedPtrField<v1::Function>().Swap(registration.mutable_functions());
  v1::Agent description = registration.agent();
  description.set_id(static_cast<std::int32_t>(members_.size() + (joining ? joining_.size() : 0)));
  description.set_state(joining ? v1::Agent::JOINING : v1::Agent::STARTING);
  Members& group = joining ? joining_ : members_;
  group.push_back(std::make_unique<Member>(&control, std::move(registration), std::move(description)));
  by_call_[&control] = group.back().get();
}

void Roster::remove(Member& member) {
  member.control->finish(absl::OkStatus());
  by_call_.erase(member.control);
  for (Members* group : {&members_, &joining_})
    std::erase_if(*group, [&](const auto& other) { return other.get() == &member; });
}

void Roster::dismiss_all(const absl::Status& why, bool failure) {
  for (const Members* group : {&members_, &joining_}) {
    for (const auto& member : *group) dismiss(*member, why, failure);
  }
  joining_.clear();
}

void Roster::dismiss(Member& member, const absl::Status& why, bool failure) {
  Rpc* control = std::exchange(member.control, nullptr);
  if (control == nullptr) return;
  by_call_.erase(control);
  member.registration.clear_identity();
  send_shutdown(*control, why, failure);
}

void Roster::assign_ids() {
  std::ranges::stable_sort(members_, {}, [](const auto& member) { return member->description.host(); });
  Members by_id(members_.size());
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

void Roster::keep_ids() {
  for (const auto& member : members_) member->description.set_id(member->registration.standing().id());
  std::ranges::sort(members_, {}, &Member::id);
}

std::vector<std::string> Roster::regroup(const std::string& reason) {
  std::vector<std::string> restarting;
  Members staying = std::exchange(joining_, {});
  const bool others_remain = !staying.empty() || !std::ranges::all_of(members_, &Member::draining);
  for (auto& member : std::exchange(members_, {})) {
    if (member->draining() && others_remain) {
      dismiss(*member, cluster_lost_error("it was drained"), false);
    } else if (member->in_epoch()) {
      by_call_.erase(member->control);
      send_restart(*member->control, reason);
      restarting.push_back(member->identity());
    } else {
      staying.push_back(std::move(member));
    }
  }
  members_ = std::move(staying);
  for (const auto& member : members_) member->description.set_state(v1::Agent::STARTING);
  return restarting;
}

absl::StatusOr<std::string> Roster::drain(std::int32_t id) {
  if (id < 0 || id >= size())
    return failure(v1::Error::NOT_FOUND, "there is no agent ", id, ": they go from 0 to ",
                   members_.size() - 1);
  Member& leaver = *members_[id];
  const auto stays = [&](const auto& member) { return member.get() != &leaver && !member->draining(); };
  if (std::ranges::none_of(members_, stays) && joining_.empty()) {
    return failure(v1::Error::WRONG_STATE, agent_name(leaver.description),
                   " is the last one: let another join first, or stop the cluster");
  }
  leaver.description.set_state(v1::Agent::DRAINING);
  return leaver.identity();
}

std::optional<absl::Status> Roster::drained(const std::string& identity) const {
  const Member* member = find(identity);
  if (member == nullptr) return absl::OkStatus();
  if (member->draining()) return std::nullopt;
  return change_error_.ok() ? cluster_lost_error("the agent restarted while it was being drained: try again")
                            : change_error_;
}

bool Roster::wants_change() const {
  return !joining_.empty() || std::ranges::any_of(members_, &Member::draining);
}

void Roster::refuse_change(const absl::Status& why) {
  change_error_ = why;
  for (const auto& member : std::exchange(joining_, {})) dismiss(*member, why, true);
  for (const auto& member : members_) member->description.set_state(v1::Agent::READY);
}

std::vector<Index> Roster::budgets(bool disk) const {
  std::vector<Index> budgets;
  budgets.reserve(members_.size());
  for (const auto& member : members_)
    budgets.push_back(disk ? member->description.disk() : member->description.memory());
  return budgets;
}

bool Roster::all_share_memory() const {
  return std::ranges::all_of(
      members_, [&](const auto& member) { return member->description.shared_memory_peers() >= size() - 1; });
}

void Roster::describe(v1::Cluster& cluster) const {
  std::set<std::string> warnings;
  for (const Members* group : {&members_, &joining_}) {
    for (const auto& member : *group) {
      *cluster.add_agents() = member->description;
      warnings.insert(member->registration.warnings().begin(), member->registration.warnings().end());
    }
  }
  for (const std::string& warning : warnings) cluster.add_warnings(warning);
}

}  // namespace tileyard
