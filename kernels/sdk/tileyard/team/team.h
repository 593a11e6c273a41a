// The members of a step that take part in a collective: all of them, or those of a split.
#pragma once

#include <tileyard/team/collective_abi.h>
#include <tileyard/team/member.h>

namespace tileyard {

// A light handle, which belongs to its member and lasts as long as the step. Roots, blocks and destinations
// count in its own ranks. Remote calls and global pointers count in the step's.
class Team {
 public:
  Team(Member& member) : Team(member, nullptr) {}  // NOLINT(google-explicit-constructor)
  Team(Member& member, const ty_subteam* raw) : member_(&member), raw_(raw) {}

  int rank() const { return raw_ != nullptr ? raw_->rank : member_->rank(); }
  int size() const { return raw_ != nullptr ? raw_->size : member_->size(); }
  // The rank in the step of this team's member `rank`.
  int step_rank(int rank) const {
    if (rank < 0 || rank >= size()) throw invalid_input("a team of ", size(), " has no member ", rank);
    return raw_ != nullptr ? raw_->members[rank] : rank;
  }
  // The reverse; -1 for a member that is not in this team.
  int rank_of(int rank_in_step) const {
    for (int rank = 0; rank < size(); ++rank)
      if (step_rank(rank) == rank_in_step) return rank;
    return -1;
  }

  Member& member() const { return *member_; }
  const ty_subteam* raw() const { return raw_; }

 private:
  Member* member_;
  const ty_subteam* raw_;
};

namespace detail {

// For a call that may wait. It is refused in a callback even if it would not have to.
inline const ty_collectives& blocking_collectives(Member& member) {
  if (member.state().in_callback) {
    throw invalid_input("member ", member.rank(),
                        " calls a blocking collective inside a callback or a remote call: give it Async{}");
  }
  return *member.host().collectives();
}

}  // namespace detail

// Collective. Members that give the same colour form a team, ranked by `key` and then by their rank in
// `team`.
inline Team split(const Team& team, Index colour, Index key = 0) {
  Member& member = team.member();
  const ty_subteam* part = nullptr;
  detail::check(detail::blocking_collectives(member).split(member.raw(), team.raw(), colour, key, &part));
  return {member, part};
}

// Collective. The members of `team` that share memory with this one.
inline Team by_host(const Team& team) { return split(team, team.member().host_of(team.member().rank())); }

// Waits for this member's collectives on a team from a split, and frees their buffers before the step ends.
inline void dissolve(const Team& team) {
  detail::check(detail::blocking_collectives(team.member()).dissolve(team.member().raw(), team.raw()));
}

}  // namespace tileyard
