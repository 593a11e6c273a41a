// One agent's member of one team step: what stands behind a plugin's ty_member.
#pragma once

#include "agent/team/census.h"
#include "agent/team/directory.h"
#include "agent/team/one_sided.h"
#include "agent/team/protocol.h"

namespace tileyard {

// It lives on the stack of the task that runs the member, and belongs to that task. The methods that give
// bool are those of ty_team_host, with false for "the job is stopping".
class TeamMember final : public MemberPort {
 public:
  // `digest` is the same on all agents that have come to the same step.
  TeamMember(TeamPost& post, ty_task* task, const ty_step& step, std::span<const StepArray> arrays,
             std::uint64_t digest);
  static TeamMember& of(ty_member* member) { return *static_cast<TeamMember*>(member); }

  // Its life (member.cc).

  void run();
  void watch(std::uint64_t* word) { post_.watch(word); }
  bool progress();
  bool wait(absl::FunctionRef<bool()> done) override;
  bool finish();
  void fail(Reason reason, Index index, const std::string& message);
  void fail(Reason reason, const std::string& message) override { fail(reason, 0, message); }
  Protocol& protocol() override { return *protocol_; }
  void complete(ty_completion* completion) override { due_.push_back(completion); }
  void wake(int peer) override;

  // Its operations (member_operations.cc).

  ty_pointer allocate(Index bytes) override;
  bool deallocate(const ty_pointer& pointer) override;
  ty_pointer pointer_to(const void* data) override;
  std::shared_ptr<void> expose(std::span<std::byte> memory, ty_pointer& pointer) override;
  bool tile(const ty_array* array, bool written, Index i, Index j, int holder, ty_pointer& pointer);
  bool copy(bool put, std::span<const ty_piece> pieces, ty_completion* done, std::int32_t* lent);
  void transfer(bool put, std::span<std::byte> here, const ty_pointer& there, ty_completion* done) override;
  bool atomic(const ty_pointer& place, const ty_atomic& atomic, void* before, ty_completion* done);
  bool call(int to, std::span<const ty_bytes> parts);
  bool send(int to, std::span<const std::byte> head, std::span<const std::byte> body) override;

 private:
  // How much a wait may run.
  enum class Depth : std::uint8_t { transport, everything };

  // The start of each member's first allocation. Its directory's list follows.
  struct alignas(kCacheLine) Desk {
    std::atomic<bool> asleep;
  };
  struct Greeting {
    ty_pointer desk;
    std::uint64_t digest;
    std::uint32_t tag;  // member 0's tells this step's pointers from others
    std::int32_t host;
  };
  struct Peer {
    ty_pointer desk{};
    std::vector<Directory::Entry> tiles;  // once fetched
  };

  bool greet();
  void greeted(const Packet& packet);
  bool wait(absl::FunctionRef<bool()> done, Depth depth);
  bool advance(Depth depth);
  bool sort_mail();
  bool run_letters();
  bool run_completions(std::vector<ty_completion*>& queue);
  void share_worker();
  void sleep(absl::FunctionRef<bool()> done, Depth depth, Nanoseconds deadline);
  std::string waiting_for() const;
  bool going() { return !ground_.stopping.load(std::memory_order_relaxed) || halt(); }
  // Waits until no transfer can touch this member's private memory any more. Gives false.
  bool halt();

  Desk* desk_of(int peer) const { return reinterpret_cast<Desk*>(mapped(peers_[peer].desk)); }
  ty_pointer owned(ty_pointer pointer) const { return pointer.owner = first_owner + rank, pointer; }
  int rank_of(const ty_pointer& pointer) const { return static_cast<int>(pointer.owner - first_owner); }
  // Fails the job unless the pointer reaches that many bytes.
  bool check_pointer(const ty_pointer& pointer, Index bytes);
  bool make_room(int to);
  bool add_piece(OneSided::Operation& operation, bool put, const ty_piece& piece, std::int32_t* lent);
  const Directory::Entry* tiles_of(int peer);

  TeamPost& post_;
  const TeamGround& ground_;
  const ty_step& step_;
  const std::uint64_t digest_;
  Directory directory_;
  Channels channels_;
  OneSided one_sided_;
  Census census_;
  std::vector<char*> bases_;
  std::vector<std::int32_t> hosts_;
  std::vector<Peer> peers_;
  TeamPost::Mail mail_;
  std::vector<ty_completion*> due_;          // the plugin's
  std::vector<ty_completion*> transferred_;  // the protocol's
  std::vector<ty_completion*> fetched_;      // has an entry once a list of tiles has come
  std::vector<ty_completion*> running_;

  Desk* desk_ = nullptr;
  bool uses_fabric_ = false;
  bool awaits_room_ = false;  // in the transport's backlog, which nothing announces
  int greetings_ = 0;
  int halted_peers_ = 0;
  int exposures_ = 0;
  bool in_callback_ = false;
  bool returned_ = false;
  bool halted_ = false;
  std::uint64_t activity_ = 0;
  std::uint32_t turns_ = 0;
  Nanoseconds working_since_ = now();
  std::unique_ptr<Protocol> protocol_;
};

}  // namespace tileyard
