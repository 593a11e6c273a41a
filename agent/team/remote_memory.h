// A member's reach into the team's memory: pointers to tiles, copies and atomic operations.
#pragma once

#include "agent/team/waits.h"

namespace tileyard {

// It checks each pointer, and chooses between a plain copy, a request and RMA. The methods that give bool are
// those of ty_team_host, with false for "the job is stopping". It belongs to the member's thread.
class RemoteMemory {
 public:
  RemoteMemory(const MemberPort& member, const Directory& directory, const Teammates& teammates,
               TeamTransport& transport, MemberCallbacks& callbacks, MemberWaits& waits)
      : member_(member),
        directory_(directory),
        teammates_(teammates),
        transport_(transport),
        one_sided_(transport.one_sided()),
        callbacks_(callbacks),
        waits_(waits),
        tile_lists_(member.size) {}

  bool tile(const ty_array* array, bool written, Index i, Index j, int holder, ty_pointer& pointer);
  bool copy(bool put, std::span<const ty_piece> pieces, ty_completion* done, std::int32_t* lent);
  bool atomic(const ty_pointer& place, const ty_atomic& atomic, void* before, ty_completion* done);
  // As in MemberPort.
  void transfer(bool put, std::span<std::byte> here, const ty_pointer& there, ty_completion* done);
  // Fails the job unless the pointer reaches that many bytes.
  bool check_pointer(const ty_pointer& pointer, Index bytes);

 private:
  int rank_of(const ty_pointer& p) const { return static_cast<int>(p.owner - member_.first_owner); }
  bool make_room(int to);
  bool add_piece(OneSided::Operation& operation, bool put, const ty_piece& piece, std::int32_t* lent);
  const Directory::Entry* tiles_of(int peer);

  const MemberPort& member_;
  const Directory& directory_;
  const Teammates& teammates_;
  TeamTransport& transport_;
  OneSided& one_sided_;
  MemberCallbacks& callbacks_;
  MemberWaits& waits_;
  std::vector<std::vector<Directory::Entry>> tile_lists_;  // of members on other hosts, once fetched
  MemberCallbacks::Queue fetched_;                         // has an entry once such a list has come
};

}  // namespace tileyard
