// One agent's member of one team step: what stands behind a plugin's ty_member.
#pragma once

#include "agent/team/remote_memory.h"

namespace tileyard {

// It puts the parts of a member together, each of which uses only those above it in the list below. It lives
// on the stack of the task that runs the member, and belongs to that task. The methods that give bool are
// those of ty_team_host, with false for "the job is stopping".
class TeamMember final : public MemberPort {
 public:
  // `digest` is the same on all agents that have come to the same step.
  TeamMember(TeamPost& post, ty_task* task, const ty_step& step, std::span<const StepArray> arrays,
             std::uint64_t digest);
  static TeamMember& of(ty_member* member) { return *static_cast<TeamMember*>(member); }

  void run();

  // For ty_team_host.
  RemoteMemory& remote_memory() { return remote_memory_; }
  void watch(std::uint64_t* word) { post_.watch(word); }
  bool progress() { return waits_.progress(); }
  bool call(int to, std::span<const ty_bytes> parts);
  void fail(Reason reason, Index index, const std::string& message) {
    transport_.fail(reason, message, index);
  }
  bool finish();

  // As in MemberPort.
  Protocol& protocol() override { return callbacks_.protocol(); }
  void fail(Reason reason, const std::string& message) override { transport_.fail(reason, message); }
  ty_pointer allocate(Index bytes) override;
  bool deallocate(const ty_pointer& pointer) override;
  ty_pointer pointer_to(const void* data) override;
  std::shared_ptr<void> expose(std::span<const std::byte> memory, ty_pointer& pointer) override;
  bool send(int to, std::span<const std::byte> head, std::span<const std::byte> body) override;
  void transfer(bool put, std::span<std::byte> here, const ty_pointer& there, ty_completion* done) override {
    remote_memory_.transfer(put, here, there, done);
  }
  void complete(ty_completion* completion) override { callbacks_.of_plugin().push_back(completion); }
  void wake(int peer) override { teammates_.wake(peer); }
  bool wait(absl::FunctionRef<bool()> done) override { return waits_.until(done); }

 private:
  bool meet_teammates();
  ty_pointer own_pointer(const GlobalMemory::Region& region);

  TeamPost& post_;
  const ty_step& step_;
  Directory directory_;
  Teammates teammates_;
  TeamTransport transport_;
  Census census_;
  MemberCallbacks callbacks_;
  MemberWaits waits_;
  RemoteMemory remote_memory_;
};

}  // namespace tileyard
