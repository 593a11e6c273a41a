// Moves a member's packets and transfers along, and brings them to a safe end when the job stops.
#pragma once

#include "agent/team/channels.h"
#include "agent/team/one_sided.h"
#include "agent/team/teammates.h"

namespace tileyard {

inline constexpr const char* kCannotRegister = "the fabric will register no more memory: raise ulimit -l";

// It runs none of the plugin's code, so it may be polled from anywhere, even inside a callback. It belongs to
// the member's thread.
class TeamTransport {
 public:
  TeamTransport(TeamPost& post, ty_task* task, Teammates& teammates)
      : post_(post),
        stopping_(post.ground().stopping),
        task_(task),
        teammates_(teammates),
        channels_(post),
        one_sided_(post) {}

  Channels& channels() { return channels_; }
  OneSided& one_sided() { return one_sided_; }

  // Sends the messages and requests that have been gathered.
  void flush() {
    channels_.flush();
    one_sided_.flush();
  }
  // Drives the network and sorts what has come. Returns whether anything had.
  bool poll() {
    one_sided_.flush();
    Network& network = post_.ground().network;
    network.poll();
    if (teammates_.uses_fabric() && !post_.has_mail()) network.fabric().attend();
    if (!post_.has_mail()) return false;
    sort_mail();
    return true;
  }
  // As in MemberPort, but it leaves the pointer's owner to the caller.
  std::shared_ptr<void> expose(std::span<const std::byte> memory, ty_pointer& pointer);

  bool stopping() const { return stopping_.load(std::memory_order_relaxed); }
  // False if the job is stopping, and then only once no transfer can touch this member's private memory.
  bool going() {
    if (!stopping()) return true;
    halt();
    return false;
  }
  // Fails the job, and waits as `going` does.
  void fail(Reason reason, const std::string& message, Index index = 0);

 private:
  void sort_mail();
  void halt();
  void sleep_until(absl::FunctionRef<bool()> done);

  TeamPost& post_;
  const std::atomic<bool>& stopping_;
  ty_task* const task_;
  Teammates& teammates_;
  Channels channels_;
  OneSided one_sided_;
  TeamPost::Mail mail_;
  int exposures_ = 0;
  int halted_peers_ = 0;
  bool halted_ = false;
};

}  // namespace tileyard
