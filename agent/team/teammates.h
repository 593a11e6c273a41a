// Where the members of one step are, and how one wakes another that shares its host.
#pragma once

#include "agent/team/directory.h"
#include "agent/team/post.h"
#include "agent/team/protocol.h"

namespace tileyard {

// Each member has a desk in its global memory: a flag that says whether it sleeps, and then the list of its
// tiles. At the start of a step, members greet each other with their desks' addresses. It belongs to the
// member's thread.
class Teammates {
 public:
  // It fills in the ranks, owners, bases and hosts of `member`. `digest` is the same on all agents that have
  // come to the same step.
  Teammates(TeamPost& post, MemberPort& member, const char* step_name, std::uint64_t digest);

  // Sets up this member's desk, and greets all members. False if there is no memory for the desk.
  bool greet(const Directory& directory);
  void greeted(const Packet& packet);
  bool all_greeted() const { return greetings_ == member_.size; }
  // Call once all have greeted. Returns a member of this host whose memory is not mapped, which is a fault.
  std::optional<int> sort_by_host();

  bool uses_fabric() const { return uses_fabric_; }
  // Where a member lists its tiles.
  ty_pointer tile_list(int peer) const {
    ty_pointer list = desks_[peer];
    list.at = sizeof(Desk);
    return list;
  }

  // A member raises this flag before it sleeps, and then looks once more for what it awaits.
  std::atomic<bool>& asleep() { return desk_->asleep; }
  // As in MemberPort.
  void wake(int peer) {
    auto* desk = reinterpret_cast<Desk*>(member_.mapped(desks_[peer]));
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (desk != nullptr && desk->asleep.load(std::memory_order_relaxed) && desk->asleep.exchange(false))
      post_.send(peer, PacketHead::Kind::wake, 0, {});
  }

 private:
  struct alignas(kCacheLine) Desk {
    std::atomic<bool> asleep;
  };
  struct Greeting {
    ty_pointer desk;
    std::uint64_t digest;
    std::uint32_t tag;  // member 0's tells this step's pointers from others
    std::int32_t host;
  };

  // Whether each of the two has mapped the other's memory.
  bool shares_memory_with(int peer) const;

  TeamPost& post_;
  MemberPort& member_;
  const char* const step_name_;
  const std::uint64_t digest_;
  std::vector<char*> bases_;
  std::vector<std::int32_t> hosts_;
  std::vector<ty_pointer> desks_;
  Desk* desk_ = nullptr;
  int greetings_ = 0;
  bool uses_fabric_ = false;
};

}  // namespace tileyard
