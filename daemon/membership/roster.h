#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <memory>
#include <vector>

#include "daemon/calls/rpc.h"
#include "daemon/membership/member.h"

namespace tileyard {

// The agents that are connected: the members of the present or the coming epoch, and those who wait to join.
// Owned by the strand.
class Roster {
 public:
  using Members = std::vector<std::unique_ptr<Member>>;

  // By id, once they have ids.
  const Members& members() const { return members_; }
  std::int32_t size() const { return static_cast<std::int32_t>(members_.size()); }
  // These two also find those who wait to join, and give null for any other.
  Member* find(const std::string& identity) const;
  Member* find(const Rpc& control) const;

  void add(Rpc& control, internal::Register registration, bool joining);
  // Ends its stream, and destroys it.
  void remove(Member& member);
  // Tells all to exit. The members stay, to be described.
  void dismiss_all(const absl::Status& why, bool failure);

  // Each gets the rank that it asked for if that is free. The others fill the gaps, host by host.
  void assign_ids();
  // Each keeps the id that it had under an earlier daemon.
  void keep_ids();
  // Ends the epoch: its members restart or are drained, and those who waited to join take their place.
  // Returns the identities of those that restart.
  std::vector<std::string> regroup(const std::string& reason);

  // Membership explains these four.
  absl::StatusOr<std::string> drain(std::int32_t id);
  std::optional<absl::Status> drained(const std::string& identity) const;
  bool wants_change() const;
  void refuse_change(const absl::Status& why);

  // Of memory, or of disk.
  std::vector<Index> budgets(bool disk) const;
  bool all_share_memory() const;
  // Adds the agents, and their warnings.
  void describe(v1::Cluster& cluster) const;

 private:
  void dismiss(Member& member, const absl::Status& why, bool failure);

  Members members_;
  Members joining_;
  absl::flat_hash_map<const Rpc*, Member*> by_call_;
  absl::Status change_error_;  // why the latest joining or draining was refused
};

}  // namespace tileyard
