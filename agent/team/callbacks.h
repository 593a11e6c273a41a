// Runs what has become due in a member: remote calls, the collectives, and the completions of operations.
#pragma once

#include "agent/team/census.h"
#include "agent/team/transport.h"

namespace tileyard {

// It belongs to the member's thread.
class MemberCallbacks {
 public:
  using Queue = std::vector<ty_completion*>;

  MemberCallbacks(TeamTransport& transport, Census& census, const ty_step& step)
      : transport_(transport), census_(census), step_(step) {}

  // The collectives must be set whenever `run` is called.
  void set_protocol(std::unique_ptr<Protocol> protocol) { protocol_ = std::move(protocol); }
  Protocol& protocol() { return *protocol_; }
  // Completions that wait for the next `run`.
  Queue& of_plugin() { return of_plugin_; }
  Queue& of_protocol() { return of_protocol_; }

  // Returns whether it found anything to do.
  bool run();
  // Whether the caller is inside a callback, where it must neither wait nor run others.
  bool running() const { return running_; }
  // For a job that is stopping: tells every completion that is left so.
  void abandon();

  // It changes whenever the member has done anything, which the census must know.
  std::uint64_t activity() const { return activity_; }
  void note_activity() { ++activity_; }

 private:
  void run_letters();
  bool run_completions(Queue& queue);

  TeamTransport& transport_;
  Census& census_;
  const ty_step& step_;
  std::unique_ptr<Protocol> protocol_;
  Queue of_plugin_;
  Queue of_protocol_;
  Queue in_hand_;  // apart, since a completion may queue others
  std::uint64_t activity_ = 0;
  bool running_ = false;
};

}  // namespace tileyard
