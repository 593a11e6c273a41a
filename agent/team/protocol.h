// What the collectives need of a member, and what a member needs of them.
#pragma once

#include <absl/functional/function_ref.h>
#include <tileyard/error.h>
#include <tileyard/team/abi.h>

#include <memory>
#include <span>
#include <string>

namespace tileyard {

// One for each member of each step. Only the member's thread calls it, and never from inside one of its own
// calls to the port, `wait` excepted. It goes after the step's last transfer has ended.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // One message of MemberPort::send, aligned to 16. The bytes last until this returns.
  virtual void receive(int from, std::span<const std::byte> message) = 0;
  // Moves on what is under way, and says whether anything moved. When it says no on every member and no
  // message or transfer is left, the step is deadlocked, and fails.
  virtual bool poll() = 0;
  // The member's program has returned. Polling goes on until all have.
  virtual void returned() = 0;
  // The job is stopping, and nothing more will be polled: give every completion still held to `complete`.
  virtual void abandon() = 0;
  // For a deadlock's message, such as "barrier 3 of the whole team". Empty if nothing is under way.
  virtual std::string waiting_for() const = 0;
};

// The ty_member that a plugin holds. It belongs to the member's thread. What returns bool gives false, and
// does nothing, once the job is stopping.
class MemberPort : public ty_member {
 public:
  static MemberPort& of(ty_member* member) { return *static_cast<MemberPort*>(member); }

  virtual Protocol& protocol() = 0;
  virtual void fail(Reason reason, const std::string& message) = 0;

  // Null if the budget is spent. All of it is freed after the step.
  virtual ty_pointer allocate(std::int64_t bytes) = 0;
  virtual bool deallocate(const ty_pointer& pointer) = 0;
  // Null unless `data` lies in an allocation or a tile of this member.
  virtual ty_pointer pointer_to(const void* data) = 0;
  // Lets members on other hosts read and write private memory, through `transfer` only, until the result
  // goes. Keep it no longer than a blocking call. Null, with the job failed, if the fabric refuses.
  virtual std::shared_ptr<void> expose(std::span<const std::byte> memory, ty_pointer& pointer) = 0;
  // The address here of a member's memory, or null if it is on another host. It checks nothing.
  std::byte* mapped(const ty_pointer& pointer) const {
    char* base = bases[pointer.owner - first_owner];
    return base != nullptr ? reinterpret_cast<std::byte*>(base + pointer.offset + pointer.at) : nullptr;
  }

  // Copies head and body, of any size, into one message, and sends it at once. In order for each pair.
  virtual bool send(int to, std::span<const std::byte> head, std::span<const std::byte> body) = 0;
  // By RMA with no copy, whatever the size, to or from a member on another host. `here` is any memory, and
  // must stay until `done` runs: so unless it is global memory, keep to blocking calls, since `wait` gives
  // false only after every transfer has ended. `done` runs once, just before a `poll`, and is not user code.
  virtual void transfer(bool put, std::span<std::byte> here, const ty_pointer& there,
                        ty_completion* done) = 0;
  // Runs a plugin's completion at the next point where callbacks may run; with 1 if the job is stopping.
  virtual void complete(ty_completion* completion) = 0;
  // Makes a member on this host poll again, after a store that it may be waiting for. A fence and a load,
  // unless it sleeps.
  virtual void wake(int rank) = 0;
  // Polls, and runs callbacks and remote calls, until `done`. It spins for a while, driving the fabric, and
  // then gives up the worker. Inside a callback it fails the job.
  virtual bool wait(absl::FunctionRef<bool()> done) = 0;

 protected:
  ~MemberPort() = default;
};

// Both in agent/team/collectives.
std::unique_ptr<Protocol> start_collectives(MemberPort& port);
const ty_collectives* collectives_table();

}  // namespace tileyard
